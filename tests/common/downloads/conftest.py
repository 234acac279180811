"""A loopback file server with fault injection."""

import io
import random
import threading
import zipfile
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class FaultInjectingHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, name = self.server, self.path.rsplit("/", 1)[-1]
        server.requests.append((name, self.headers["Range"]))
        fault = server.faults.pop(0) if server.faults else {}
        if "status" in fault or name not in server.files:
            self.send_error(fault.get("status", 404))
            return
        body = fault.get("body", server.files[name])
        etag, content_length, start_offset = f'"{zlib.crc32(body)}"', len(body), 0
        is_unchanged = not server.supports_if_range or self.headers["If-Range"] in (None, etag)
        if self.headers["Range"] and server.supports_range and is_unchanged:
            start_offset = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
        if start_offset >= content_length > 0:
            self.send_error(416)
            return
        self.send_response(206 if start_offset else 200)
        if start_offset:
            self.send_header(
                "Content-Range", f"bytes {start_offset}-{content_length - 1}/{content_length}"
            )
        if server.sends_etag:
            self.send_header("ETag", etag)
        if server.sends_content_length:
            self.send_header("Content-Length", str(content_length - start_offset))
        self.end_headers()
        self.wfile.write(body[start_offset:][: fault.get("disconnect_after_bytes")])
        if fault.get("hang"):
            server.shutdown_event.wait()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    """Serve `files` by name. Each request consumes one of `faults`, and is logged."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), FaultInjectingHandler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/mirror"
        server.files, server.faults, server.requests = {}, [], []
        server.supports_range = server.supports_if_range = True
        server.sends_etag = server.sends_content_length = True
        server.shutdown_event = threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown_event.set()
        server.shutdown()


@pytest.fixture
def build_zip():
    def build_zip_bytes(contents_by_name, compression_method=zipfile.ZIP_DEFLATED):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", compression_method) as archive:
            for name, content in contents_by_name.items():
                archive.writestr(name, content)
        return buffer.getvalue()

    return build_zip_bytes


@pytest.fixture
def clip_bytes():
    """Incompressible bytes."""
    return random.Random(0).randbytes(50_000)


@pytest.fixture
def read_file_tree():
    """A function that reads a directory tree, except for the command's marker and lock files."""
    return lambda directory: {
        path.relative_to(directory).as_posix(): path.read_bytes()
        for path in directory.rglob("*")
        if path.is_file() and path.name not in (".actlets", "lock")
    }
