from actlets_common.io.temporary import create_temporary_directory


def test_only_stale_directories_are_removed(tmp_path):
    stale_directory = tmp_path / f"actlets-{'0' * 32}"
    unrelated_directory = tmp_path / "actlets-notes"
    for directory in (stale_directory, unrelated_directory):
        directory.mkdir()
        directory.with_suffix(".lock").touch()
    with create_temporary_directory(tmp_path) as active_directory:
        with create_temporary_directory(tmp_path):
            assert not stale_directory.exists()
        assert active_directory.is_dir()
    expected_paths = [unrelated_directory, unrelated_directory.with_suffix(".lock")]
    assert sorted(tmp_path.iterdir()) == expected_paths


def test_directory_is_removed_even_if_lock_file_was_deleted(tmp_path):
    with create_temporary_directory(tmp_path) as directory:
        directory.with_suffix(".lock").unlink()
    assert list(tmp_path.iterdir()) == []
