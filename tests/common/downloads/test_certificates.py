import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from actlets_common.downloads import download
from actlets_common.errors import ActletsError
from tests.support.dependencies import require_program


@pytest.fixture
def untrusted_url(tmp_path, monkeypatch):
    """The URL of a loopback server with a self-signed certificate."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    key_path, certificate_path = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = [require_program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes"]
    command += ["-subj", "/CN=127.0.0.1", "-keyout", key_path, "-out", certificate_path]
    subprocess.run(command, check=True, capture_output=True)
    ssl_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ssl_context.load_cert_chain(certificate_path, key_path)
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        server.socket = ssl_context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"https://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_certificate_failure_suggests_a_file_mirror(untrusted_url, tmp_path, capsys):
    with pytest.raises(ActletsError) as error_info:
        download("ucf-sports", tmp_path / "output", mirror=untrusted_url)
    message, stderr = str(error_info.value), capsys.readouterr().err
    assert "The failure is permanent" in message
    assert "--mirror file://" in message
    assert "Run the same command" not in message
    assert f"{untrusted_url}/ucf_sports_actions.zip: the server's TLS certificate" in stderr
    assert "retrying" not in stderr


@pytest.mark.parametrize(("status", "is_permanent"), [(403, True), (404, True), (503, False)])
def test_retry_is_suggested_only_for_a_transient_failure(
    server, tmp_path, monkeypatch, status, is_permanent
):
    monkeypatch.setattr("actlets_common.downloads.fetch.RETRY_DELAYS_SECONDS", ())
    server.faults = [{"status": status}]
    with pytest.raises(ActletsError) as error_info:
        download("ucf-sports", tmp_path, mirror=server.url)
    assert ("The failure is permanent" in str(error_info.value)) == is_permanent
    assert ("Run the same command" in str(error_info.value)) != is_permanent
