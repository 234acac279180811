import shlex
import subprocess
import sys
import time

import pytest

from actlets_common.downloads.catalogue import DATASETS_BY_NAME

# Every command passes --mirror, so that none connects to a real host.


def test_cmu_is_fetched_once_and_the_next_command_is_printed(
    run_actlets, server, build_zip, read_file_tree, tmp_path
):
    for archive in DATASETS_BY_NAME["cmu"].archives:
        server.files[archive.file_name] = build_zip({"01/01_01.bvh": archive.file_name})
    output_directory = tmp_path / "my motions"
    for _ in range(2):
        result = run_actlets(
            "download", "cmu", "--out", output_directory, "--mirror", server.url + "/"
        )
        assert result.returncode == 0
        assert shlex.split(result.stdout) == [
            "actlets",
            "render",
            "--motions",
            str(output_directory),
        ]
        assert len(server.requests) == len(read_file_tree(output_directory)) == 17
    assert read_file_tree(output_directory)["141-144/01/01_01.bvh"] == b"cmuconvert-mb2-141-144.zip"


def test_a_failed_archive_does_not_abort_the_remaining_archives(
    run_actlets, server, build_zip, read_file_tree, tmp_path
):
    for archive in DATASETS_BY_NAME["weizmann"].archives:
        server.files[archive.file_name] = build_zip({f"ido_{archive.directory_name}.avi": b"video"})
    server.faults = [{"status": 404}, {"body": b"<html>Moved</html>"}]
    arguments = ("download", "weizmann", "--mirror", server.url)
    result = run_actlets(*arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (1, "")
    assert "2 of 10 archives failed: bend.zip, jack.zip" in result.stderr
    assert (
        result.stderr.index("Terms:") < result.stderr.index("Gorelick") < result.stderr.index("404")
    )
    assert len(read_file_tree(tmp_path)) == 8

    result = run_actlets(*arguments, cwd=tmp_path)
    assert result.stdout == "actlets evaluate weizmann data/weizmann --out weizmann-results\n"
    assert [file_name for file_name, _ in server.requests[10:]] == ["bend.zip", "jack.zip"]
    assert read_file_tree(tmp_path)["data/weizmann/bend/ido_bend.avi"] == b"video"


def test_a_killed_run_is_resumed(
    run_actlets, server, build_zip, clip_bytes, read_file_tree, tmp_path
):
    expected_files = {"ucf_sports_actions/ucf action/Lifting/001/a.avi": clip_bytes}
    server.files["ucf_sports_actions.zip"] = build_zip(expected_files)
    server.faults = [{"disconnect_after_bytes": 20_000, "hang": True}]
    arguments = ["download", "ucf-sports", "--out", tmp_path, "--mirror", server.url]
    partial_path = tmp_path / ".downloads/ucf_sports_actions.zip"
    with subprocess.Popen([sys.executable, "-m", "actlets", *arguments]) as first_process:
        try:
            while not (partial_path.exists() and partial_path.stat().st_size == 20_000):
                assert first_process.poll() is None
                time.sleep(0.02)
            assert "another `actlets download`" in run_actlets(*arguments).stderr
        finally:
            first_process.kill()
    assert run_actlets(*arguments).returncode == 0
    assert server.requests[-1][1] == "bytes=20000-"
    assert read_file_tree(tmp_path) == expected_files


def test_mirror_may_be_a_local_directory(run_actlets, build_zip, read_file_tree, tmp_path):
    mirror_directory, output_directory = tmp_path / "My Downloads", tmp_path / "output"
    expected_files = {"action_youtube_naudio/biking/a.avi": b"video"}
    mirror_directory.mkdir()
    arguments = (
        "download",
        "youtube",
        "--out",
        output_directory,
        "--mirror",
        mirror_directory.as_uri(),
    )
    assert "No such file" in run_actlets(*arguments).stderr
    (mirror_directory / "YouTube_DataSet_Annotated.zip").write_bytes(build_zip(expected_files))
    assert run_actlets(*arguments).returncode == 0
    assert read_file_tree(output_directory) == expected_files
    assert (mirror_directory / "YouTube_DataSet_Annotated.zip").exists()


def test_jhmdb_checksums_are_verified(run_actlets, server, build_zip, tmp_path):
    server.files = dict.fromkeys(["JHMDB_video.zip", "splits.zip"], build_zip({"a": b"1"}))
    result = run_actlets("download", "jhmdb", "--out", tmp_path, "--mirror", server.url)
    assert result.returncode == 1
    assert result.stderr.count("MD5 is") == 2


@pytest.mark.parametrize(
    ("dataset_name", "mirror_url", "expected_message"),
    [
        ("ucf", "http://{}", "Choose from: cmu, ucf-sports"),
        ("cmu", "{}", "--mirror must be"),
        ("cmu", "http://me:secret@{}", "--mirror must be"),
        ("cmu", "http://{}", "was not created by `actlets download cmu`"),
    ],
)
def test_invalid_arguments_are_rejected_before_any_request(
    run_actlets, server, read_file_tree, tmp_path, dataset_name, mirror_url, expected_message
):
    (tmp_path / "existing.txt").write_bytes(b"content")
    mirror_url = mirror_url.format(server.url.removeprefix("http://"))
    result = run_actlets("download", dataset_name, "--out", tmp_path, "--mirror", mirror_url)
    assert result.returncode == 1
    assert expected_message in result.stderr
    assert "secret" not in result.stderr
    assert (server.requests, read_file_tree(tmp_path)) == ([], {"existing.txt": b"content"})
