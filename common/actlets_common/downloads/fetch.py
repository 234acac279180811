"""An HTTP download that resumes after a dropped connection or a killed process."""

import json
import re
import socket
import ssl
import time
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from typing import cast
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

from ..io.atomic import write_text
from ..logging import get_logger
from ..progress import show_progress
from .errors import DownloadError, PermanentDownloadError

logger = get_logger(__name__)

MAX_ARCHIVE_BYTES = 16 * 10**9
RETRY_DELAYS_SECONDS = (0.5, 2.0, 5.0)  # The sequence restarts after any progress.
TIMEOUT_SECONDS = 30
_CHUNK_BYTES = 2**20
_BYTES_PER_MEGABYTE = 10**6
_RANGE_RESPONSE_STATUSES = {HTTPStatus.PARTIAL_CONTENT, HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE}
_RETRYABLE_STATUSES = {408, 429, 500, 502, 503, 504}
# TLS errors that indicate a dropped connection instead of a failed negotiation.
_TLS_CONNECTION_ERRORS = (ssl.SSLEOFError, ssl.SSLSyscallError, ssl.SSLZeroReturnError)


class _RetryableError(Exception):
    """A transient failure."""


@dataclass(frozen=True)
class _RemoteMetadata:
    """The identity of the remote file, stored as JSON beside the partial download."""

    url: str
    validator: str | None
    content_length: int | None


class ResumableDownload:
    """The transfer of the file at `url` to `path`."""

    def __init__(self, url: str, path: Path) -> None:
        self.url = url
        self.path = path
        self._metadata_path = path.with_name(f"{path.name}.json")

    def fetch_with_retries(self) -> bool:
        """Fetch the missing bytes, retrying after transient failures.

        Return whether a single response with a Content-Length contained the entire file.
        """
        remaining_delays = iter(RETRY_DELAYS_SECONDS)
        max_downloaded_bytes = self._get_downloaded_bytes()
        while True:
            try:
                return self._fetch_missing_bytes()
            except _RetryableError as error:
                if self._get_downloaded_bytes() > max_downloaded_bytes:
                    max_downloaded_bytes = self._get_downloaded_bytes()
                    remaining_delays, delay_seconds = iter(RETRY_DELAYS_SECONDS), 0.0
                elif not (delay_seconds := next(remaining_delays, 0.0)):
                    attempt_count = len(RETRY_DELAYS_SECONDS) + 1
                    raise DownloadError(f"{error} ({attempt_count} consecutive failures)") from None
                logger.info("%s: %s; retrying", self.path.name, error)
                time.sleep(delay_seconds)

    def delete_files(self) -> None:
        """Delete the downloaded bytes and their metadata file."""
        self.path.unlink(missing_ok=True)
        self._metadata_path.unlink(missing_ok=True)

    def _get_downloaded_bytes(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0

    def _read_metadata(self) -> _RemoteMetadata | None:
        try:
            record = json.loads(self._metadata_path.read_bytes())
            remote_metadata = _RemoteMetadata(record["url"], record["validator"], record["length"])
        except FileNotFoundError, KeyError, TypeError, ValueError:
            return None
        is_resumable = remote_metadata.url == self.url and self._get_downloaded_bytes() > 0
        return remote_metadata if is_resumable else None

    def _fetch_missing_bytes(self) -> bool:
        stored_metadata = self._read_metadata()
        headers = {"User-Agent": "actlets"}
        if stored_metadata:
            if stored_metadata.content_length == self._get_downloaded_bytes():
                return False
            headers["Range"] = f"bytes={self._get_downloaded_bytes()}-"
            if stored_metadata.validator:
                headers["If-Range"] = stored_metadata.validator
        with _open_request(Request(self.url, headers=headers)) as response:
            start_offset, remote_metadata = _parse_response_headers(response, self.url)
            if response.status not in _RANGE_RESPONSE_STATUSES:
                first_chunk = self._restart_download(response, remote_metadata)
                self._append_body(response, remote_metadata, first_chunk)
                return remote_metadata.content_length is not None
            if (start_offset, remote_metadata) == (self._get_downloaded_bytes(), stored_metadata):
                self._append_body(response, remote_metadata, b"")
                return False
        if not stored_metadata:
            raise DownloadError(
                f"the server responded with {response.status} to a request with no Range header"
            )
        self.delete_files()
        raise _RetryableError("the file has changed on the server")

    def _restart_download(self, response: HTTPResponse, remote_metadata: _RemoteMetadata) -> bytes:
        """Delete the partial file, unless the response is an error page. Return its first chunk."""
        first_chunk = _read_chunk(response)
        if first_chunk.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
            raise DownloadError(
                "the server sent an HTML document instead of the archive. "
                "The file may have moved, or the network may require a login"
            )
        if not first_chunk:
            raise _RetryableError("the response body is empty")
        _validate_archive_size(remote_metadata.content_length or 0)
        self.delete_files()
        record = {
            "url": remote_metadata.url,
            "validator": remote_metadata.validator,
            "length": remote_metadata.content_length,
        }
        write_text(self._metadata_path, json.dumps(record))
        return first_chunk

    def _append_body(
        self, response: HTTPResponse, remote_metadata: _RemoteMetadata, first_chunk: bytes
    ) -> None:
        total_bytes = remote_metadata.content_length
        total_megabytes = total_bytes and max(total_bytes // _BYTES_PER_MEGABYTE, 1)
        with (
            self.path.open("ab") as file,
            show_progress(f"{self.path.name}, MB", total_megabytes) as advance_progress,
        ):
            advance_progress(file.tell() / _BYTES_PER_MEGABYTE)
            chunk = first_chunk or _read_chunk(response)
            while chunk:
                _validate_archive_size(file.tell() + len(chunk))
                file.write(chunk)
                file.flush()
                advance_progress(len(chunk) / _BYTES_PER_MEGABYTE)
                chunk = _read_chunk(response)
        if total_bytes and self._get_downloaded_bytes() < total_bytes:
            raise _RetryableError(
                f"the connection dropped at byte {self._get_downloaded_bytes()} of {total_bytes}"
            )


def _open_request(request: Request) -> HTTPResponse:
    try:
        return urlopen(request, timeout=TIMEOUT_SECONDS)
    except HTTPError as error:
        if error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return cast(HTTPResponse, error)
        error.close()
        message = f"the server responded with {error.code} {error.reason}"
        if error.code in _RETRYABLE_STATUSES:
            raise _RetryableError(message) from None
        is_server_error = error.code >= HTTPStatus.INTERNAL_SERVER_ERROR
        raise (DownloadError if is_server_error else PermanentDownloadError)(message) from None
    except (OSError, HTTPException, ValueError) as error:
        cause = error.reason if isinstance(error, URLError) else error
        if isinstance(cause, ssl.SSLCertVerificationError):
            raise PermanentDownloadError(
                f"the server's TLS certificate cannot be verified ({cause.verify_message})"
            ) from None
        if isinstance(cause, ssl.SSLError) and not isinstance(cause, _TLS_CONNECTION_ERRORS):
            raise PermanentDownloadError(f"the TLS handshake failed ({cause.reason})") from None
        if request.type == "file" or isinstance(cause, socket.gaierror | ValueError):
            raise DownloadError(f"the URL cannot be opened ({cause})") from None
        raise _RetryableError(f"the connection failed ({cause})") from None


def _parse_response_headers(response: HTTPResponse, url: str) -> tuple[int, _RemoteMetadata]:
    """Return the byte offset of the response's body, and the identity of its file."""
    headers = response.headers
    etag = headers.get("ETag", "")
    # If-Range does not accept weak ETags, which begin with W/.
    validator = etag if etag.startswith('"') else headers.get("Last-Modified")
    if content_range := re.fullmatch(r"bytes (\d+)-\d+/(\d+)", headers.get("Content-Range", "")):
        return int(content_range[1]), _RemoteMetadata(url, validator, int(content_range[2]))
    length_header = headers.get("Content-Length", "")
    content_length = int(length_header) if length_header.isdecimal() else None
    return 0, _RemoteMetadata(url, validator, content_length)


def _read_chunk(response: HTTPResponse) -> bytes:
    try:
        return response.read1(_CHUNK_BYTES)
    except (OSError, HTTPException) as error:
        raise _RetryableError(f"the connection dropped ({error})") from None


def _validate_archive_size(size_bytes: int) -> None:
    if size_bytes > MAX_ARCHIVE_BYTES:
        raise DownloadError(
            f"the archive has {size_bytes:,} bytes, over the limit of {MAX_ARCHIVE_BYTES:,} bytes"
        )
