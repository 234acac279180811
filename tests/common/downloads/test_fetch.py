import hashlib
import zipfile

import pytest

from actlets_common.downloads import fetch
from actlets_common.downloads.catalogue import Archive, PublicDataset
from actlets_common.downloads.install import install_dataset


@pytest.fixture
def install_clip(server, build_zip, clip_bytes, tmp_path, monkeypatch, read_file_tree):
    """A function that installs a one-archive dataset, and returns its clip's bytes or None."""
    monkeypatch.setattr(fetch, "RETRY_DELAYS_SECONDS", (0.001,) * 3)
    server.files["set.zip"] = build_zip({"clip.avi": clip_bytes})

    def install_and_read_clip(expected_md5=None):
        archive = Archive(server.url, "set.zip", "set", expected_md5)
        if install_dataset(PublicDataset("set", "Set", "Terms", "Credit", (archive,)), tmp_path):
            assert not (tmp_path / "set").exists()
            return None
        assert list(read_file_tree(tmp_path)) == ["set/clip.avi"]
        return (tmp_path / "set/clip.avi").read_bytes()

    return install_and_read_clip


def get_requested_ranges(server):
    return [byte_range for _, byte_range in server.requests]


def download_first_half(server, install_clip):
    server.faults = [{"disconnect_after_bytes": 25_000}, {"status": 404}]
    assert install_clip() is None
    server.requests.clear()


def test_dropped_connections_are_resumed_while_they_make_progress(server, install_clip, clip_bytes):
    server.faults = [{"disconnect_after_bytes": 5000}] * 8
    assert install_clip() == clip_bytes
    assert get_requested_ranges(server) == [None] + [
        f"bytes={5000 * index}-" for index in range(1, 9)
    ]


def test_download_restarts_if_the_server_ignores_range(server, install_clip, clip_bytes):
    server.supports_range = False
    server.faults = [{"disconnect_after_bytes": 5000}]
    assert install_clip() == clip_bytes
    assert len(server.requests) == 2


def test_download_fails_after_retries_without_progress(server, install_clip, capsys):
    server.supports_range = False
    server.faults = [{"disconnect_after_bytes": 5000}] * 50
    assert install_clip() is None
    assert len(server.requests) == 5
    assert "dropped at byte 5000" in capsys.readouterr().err


def test_a_dropped_connection_is_detected_without_content_length(server, install_clip, clip_bytes):
    server.sends_content_length = False
    server.faults = [{"disconnect_after_bytes": 5000}]
    assert install_clip() == clip_bytes


def test_a_stalled_response_times_out_and_is_resumed(server, install_clip, clip_bytes, monkeypatch):
    monkeypatch.setattr(fetch, "TIMEOUT_SECONDS", 0.5)
    server.faults = [{"disconnect_after_bytes": 5000, "hang": True}]
    assert install_clip() == clip_bytes
    assert get_requested_ranges(server)[-1] == "bytes=5000-"


@pytest.mark.parametrize(
    ("status", "expected_request_count"), [(503, 4), (429, 4), (404, 1), (403, 1)]
)
def test_only_transient_errors_are_retried(
    server, install_clip, capsys, status, expected_request_count
):
    server.faults = [{"status": status}] * 10
    assert install_clip() is None
    assert len(server.requests) == expected_request_count
    assert f"set.zip: the server responded with {status}" in capsys.readouterr().err


@pytest.mark.parametrize("clip_size_bytes", [1000, 40_000, 50_000])
@pytest.mark.parametrize("disabled_feature", [None, "supports_if_range", "sends_etag"])
def test_download_restarts_if_the_remote_file_changed(
    server, install_clip, build_zip, clip_bytes, disabled_feature, clip_size_bytes
):
    if disabled_feature:
        setattr(server, disabled_feature, False)
    download_first_half(server, install_clip)
    expected_clip_bytes = clip_bytes[::-1][:clip_size_bytes]
    server.files["set.zip"] = build_zip({"clip.avi": expected_clip_bytes})
    assert install_clip() == expected_clip_bytes


def test_an_html_response_is_reported_and_preserves_the_partial_file(
    server, install_clip, clip_bytes, capsys
):
    download_first_half(server, install_clip)
    server.faults = [{"body": b"\n<!DOCTYPE html><title>Sign in</title>"}]
    assert install_clip() is None
    assert "HTML document instead of the archive" in capsys.readouterr().err
    assert install_clip() == clip_bytes
    assert get_requested_ranges(server) == ["bytes=25000-"] * 2


def test_the_md5_must_match(server, install_clip, clip_bytes, capsys):
    assert install_clip(expected_md5="0" * 32) is None
    actual_md5 = hashlib.md5(server.files["set.zip"]).hexdigest()
    assert f"MD5 is {actual_md5}" in capsys.readouterr().err
    assert install_clip(expected_md5=actual_md5) == clip_bytes


def test_a_crc_mismatch_fails_and_the_next_run_downloads_again(
    server, install_clip, build_zip, clip_bytes, capsys
):
    valid_zip_bytes = build_zip({"first.avi": b"valid", "clip.avi": clip_bytes}, zipfile.ZIP_STORED)
    server.faults = [{"body": valid_zip_bytes.replace(clip_bytes[:8], bytes(8))}]
    assert install_clip() is None
    assert "CRC" in capsys.readouterr().err
    assert install_clip() == clip_bytes


@pytest.mark.parametrize("sends_content_length", [True, False])
def test_an_oversized_archive_is_rejected(
    server, install_clip, capsys, monkeypatch, sends_content_length
):
    monkeypatch.setattr(fetch, "MAX_ARCHIVE_BYTES", 10_000)
    server.sends_content_length = sends_content_length
    assert install_clip() is None
    assert "limit of 10,000 bytes" in capsys.readouterr().err


def test_a_run_killed_while_unpacking_completes_without_a_request(
    server, install_clip, clip_bytes, tmp_path
):
    download_first_half(server, install_clip)
    staging_directory = tmp_path / ".downloads"
    download = fetch.ResumableDownload(f"{server.url}/set.zip", staging_directory / "set.zip")
    download.fetch_with_retries()
    (staging_directory / "unpacking").mkdir()
    (staging_directory / "unpacking/clip.avi").write_bytes(clip_bytes[:10])
    server.files.clear()
    assert install_clip() == clip_bytes
