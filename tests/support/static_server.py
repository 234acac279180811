"""A static file server on the loopback interface, with or without Range requests."""

import re
import threading
from contextlib import contextmanager, suppress
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class _RequestHandler(SimpleHTTPRequestHandler):
    def handle(self):
        with suppress(ConnectionError):  # Browsers cancel requests.
            super().handle()

    def do_GET(self):
        path = Path(self.translate_path(self.path))
        self.server.requested_names.append(path.name)
        if path.suffix == ".mp4":
            self.server.videos_enabled.wait()
        match = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        if not (match and self.server.supports_ranges and path.is_file()):
            super().do_GET()
            return
        content = path.read_bytes()
        start = int(match[1])
        body = content[start : int(match[2] or len(content)) + 1]
        self.send_response(HTTPStatus.PARTIAL_CONTENT)
        self.send_header("Content-Type", self.guess_type(path))
        self.send_header("Content-Range", f"bytes {start}-{start + len(body) - 1}/{len(content)}")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def serve_directory(directory, *, supports_ranges=False):
    """Yield a server with `url`, `requested_names` and the event `videos_enabled`.

    Requests for videos block while that event is clear.
    """
    handler = partial(_RequestHandler, directory=directory)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/"
        server.supports_ranges, server.requested_names = supports_ranges, []
        server.videos_enabled = threading.Event()
        server.videos_enabled.set()
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.videos_enabled.set()
            server.shutdown()
