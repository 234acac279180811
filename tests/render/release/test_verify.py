import random

import pytest

from actlets_common.errors import DatasetError
from actlets_render.release.build import release_dataset
from actlets_render.release.verify import verify_dataset
from tests.support.copied_datasets import copy_dataset, flip_bit, read_directory_files


def collect_problem_messages(directory):
    return "\n".join(problem.message for problem in verify_dataset(directory, workers=1).problems)


def test_reports_bit_flip_in_any_file(tmp_path):
    copy_dataset(tmp_path / "dataset", ["a"], passes=True)
    release_dataset(tmp_path / "dataset", tmp_path / "release")
    rng = random.Random(0)
    for directory, expected_file_count in ((tmp_path / "dataset", 5), (tmp_path / "release", 11)):
        assert collect_problem_messages(directory) == ""
        files = read_directory_files(directory)
        assert len(files) == expected_file_count
        for name, original_content in files.items():
            bit_count = 8 * len(original_content)
            for bit_index in (0, rng.randrange(bit_count), bit_count - 1):
                (directory / name).write_bytes(flip_bit(original_content, bit_index))
                assert name in collect_problem_messages(directory), (name, bit_index)
            (directory / name).write_bytes(original_content)


def test_reports_duplicate_unlisted_and_incomplete_clips(small_dataset_directory):
    (small_dataset_directory / "clips" / "a.h5").unlink()
    (small_dataset_directory / "clips" / "._b.mp4").touch()
    manifest_path = small_dataset_directory / "manifest.jsonl"
    first_line, second_line, _ = manifest_path.read_bytes().splitlines(keepends=True)
    manifest_path.write_bytes(first_line + second_line + second_line)
    duplicate_problem, unlisted_problem, incomplete_problem = verify_dataset(
        small_dataset_directory
    ).problems
    assert (duplicate_problem.clip, unlisted_problem.clip, incomplete_problem.clip) == (
        "b",
        "c",
        "a",
    )
    assert "lists b 2 times" in duplicate_problem.message
    assert "no valid record for clip_id='c'" in unlisted_problem.message
    assert "a.h5: no such file" in incomplete_problem.message


@pytest.mark.parametrize(
    ("config", "expected_note"),
    [
        ({"select": ["a", "c"]}, None),
        ({}, "1 clip that its config selects, such as one of motion b"),
        (
            {"sampling": "views", "takes": 2},
            "16 clips that its config selects, such as one of motion a",
        ),
        ({"motions": "/on/another/machine"}, None),
    ],
)
def test_notes_planned_clips_that_are_absent(tmp_path, capsys, config, expected_note):
    for name in "abc":
        (tmp_path / f"{name}.bvh").touch()
    config = {"motions": str(tmp_path), "select": []} | config
    directory = copy_dataset(tmp_path / "dataset", ["a", "c"], config=config)
    verification = verify_dataset(directory)
    assert verification.is_valid
    expected_notes = [f"{directory} lacks {expected_note}"] if expected_note else []
    assert [note.split(": ")[0] for note in verification.notes] == expected_notes
    release_dataset(directory, tmp_path / "release")
    assert ("lacks" in capsys.readouterr().err) == bool(expected_note)


def test_notes_unrelated_files_in_a_release(release_copy):
    (release_copy / ".gitattributes").touch()
    (release_copy / "LICENSE").touch()
    verification = verify_dataset(release_copy)
    assert verification.is_valid
    assert verification.notes == (f"{release_copy / 'LICENSE'} is not part of the release",)


def test_reports_unlisted_and_missing_release_files(release_copy):
    (release_copy / "shards" / "train-000009.tar").touch()
    (release_copy / "release.json").unlink()
    messages = collect_problem_messages(release_copy)
    assert "train-000009.tar: is not listed" in messages
    assert "release.json: no such file" in messages


def test_truncated_shard_affects_only_clips_after_the_truncation(release_copy):
    shard_path = release_copy / "shards" / "test-000000.tar"
    shard_path.write_bytes(shard_path.read_bytes()[:100_000])
    problems = verify_dataset(release_copy).problems
    assert len({problem.clip for problem in problems} - {None}) == 1
    assert "the shard is truncated" in problems[-1].message


def test_rejects_directory_that_is_not_a_dataset(tmp_path):
    with pytest.raises(DatasetError, match="not a dataset"):
        verify_dataset(tmp_path)


def test_command_prints_problems_and_modifies_no_files(small_dataset_directory, run_actlets):
    result = run_actlets("verify", small_dataset_directory)
    assert result.returncode == 0
    assert result.stdout == f"{small_dataset_directory} is valid. Clips: 3. Frames: 12.\n"
    video_path = small_dataset_directory / "clips" / "b.mp4"
    video_path.write_bytes(b"")
    expected_files = read_directory_files(small_dataset_directory)
    result = run_actlets("verify", small_dataset_directory)
    assert result.returncode == 1
    assert result.stdout.startswith(str(video_path))
    assert "actlets render" in result.stderr
    assert read_directory_files(small_dataset_directory) == expected_files
