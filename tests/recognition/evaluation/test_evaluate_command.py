import json

import numpy as np
import pytest

from tests.support.videos import make_noise_frames, make_oscillating_square, write_video

GOLF, JUMPING = "golf_swing/v_golf", "trampoline_jumping/v_jumping"
DIRECTION_BY_ACTION = {GOLF: (1, 0), JUMPING: (0, 1)}


def build_clip_path(dataset_directory, action, group, number):
    stem = action.split("/")[1]
    group_directory = dataset_directory / "UCF11_updated_mpg" / f"{action}_{group:02}"
    return group_directory / f"{stem}_{group:02}_{number:02}.mpg"


@pytest.fixture
def dataset_directory(tmp_path):
    """Two classes of three groups, in the layout of YouTube Actions."""
    directory = tmp_path / "data"
    for class_index, (action, direction) in enumerate(DIRECTION_BY_ACTION.items()):
        for group in (1, 2, 3):
            frames = make_oscillating_square(direction, seed=10 * class_index + group)
            write_video(build_clip_path(directory, action, group, 1), frames)
    return directory


def test_unreadable_clips_are_reported_and_the_others_scored(
    dataset_directory, tmp_path, run_actlets
):
    def build_golf_path(group, number):
        return build_clip_path(dataset_directory, GOLF, group, number)

    write_video(build_golf_path(1, 2), make_noise_frames(1))
    truncated_path = write_video(build_golf_path(1, 3), make_noise_frames(30))
    truncated_path.write_bytes(truncated_path.read_bytes()[: truncated_path.stat().st_size // 2])
    build_golf_path(1, 4).write_text("not a video")
    write_video(build_golf_path(2, 2), [np.full((48, 64), 90, np.uint8)] * 20)
    write_video(build_golf_path(2, 3), make_oscillating_square((1, 0), 5, 4, (62, 50)), fps=30)

    options = ["--recipe=paper", "--out", tmp_path / "out", "--workers=1"]
    process = run_actlets("evaluate", "youtube", dataset_directory, *options)

    assert process.returncode == 1
    assert "11 of 1,168 clips" in process.stdout
    json_text = (tmp_path / "out/results.json").read_text()
    html = (tmp_path / "out/report.html").read_text()
    expected_causes = {
        "01_02": "has only one frame",
        "01_03": "the file is truncated",
        "01_04": "not a video",
    }
    for clip_id, cause in expected_causes.items():
        for output in (process.stderr, json_text, html):
            assert f"v_golf_{clip_id}.mpg: {cause}" in output
    results = json.loads(json_text)
    assert (results["protocol"], results["clips"], len(results["failed"])) == ("youtube", 8, 3)
    assert results["classes"] == ["golf_swing", "trampoline_jumping"]
    assert list(results["channels"]) == ["actlet", "bof", "combined"]
    for accuracy in results["channels"].values():
        assert np.sum(accuracy["confusion"], axis=1).tolist() == [5, 3]
    records = [record for record in results["predictions"] if record["clip"].endswith("_01.mpg")]
    assert len(records) == 6
    for record in records:
        assert set(record["predicted"].values()) == {record["label"]}


def test_results_are_independent_of_workers_and_cache(dataset_directory, tmp_path, run_actlets):
    def run_evaluation(*options):
        """Return the text of results.json, and whether features were extracted."""
        arguments = ["youtube", dataset_directory, "--channels=bof", "--out", tmp_path / "out"]
        process = run_actlets("evaluate", *arguments, *options)
        assert process.returncode == 0, process.stderr
        return (tmp_path / "out/results.json").read_text(), "Features" in process.stderr

    expected_json, _ = run_evaluation("--workers=1")
    assert run_evaluation("--workers=1") == (expected_json, False)
    assert run_evaluation("--workers=2", "--no-cache") == (expected_json, True)


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        (["--channels", "bof,hog"], "unknown channel 'hog'"),
        (["--bank", "missing.bank"], "missing.bank: no such file"),
        (["--channels", "bof", "--out", "data"], "was not created by `actlets evaluate`"),
    ],
)
def test_invalid_option_fails_before_writing_output(
    dataset_directory, tmp_path, run_actlets, options, expected_message
):
    process = run_actlets("evaluate", "youtube", "data", "--out", "out", *options, cwd=tmp_path)
    assert process.returncode == 1
    assert expected_message in process.stderr
    assert list(tmp_path.iterdir()) == [dataset_directory]
