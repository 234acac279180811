import shutil

import pytest
from filelock import FileLock

from actlets_common.errors import ActletsError, DatasetError
from actlets_render.config.loading import load_config
from actlets_render.dataset.reader import Dataset
from actlets_render.release.build import release_dataset
from actlets_render.release.verify import verify_dataset
from tests.support.copied_datasets import copy_dataset, flip_bit, read_directory_files


def test_build_is_reproducible(dataset_directory, release_directory, tmp_path, run_actlets):
    shutil.copytree(dataset_directory, tmp_path / "moved", copy_function=shutil.copyfile)
    manifest_path = tmp_path / "moved" / "manifest.jsonl"
    lines = manifest_path.read_bytes().splitlines(keepends=True)
    manifest_path.write_bytes(b"".join(reversed(lines)))
    options = ["--version", "v2.1", "--license", "CC-BY-4.0", "--workers", 1]
    result = run_actlets("release", "moved", "--out", "a/b", *options, cwd=tmp_path)
    assert result.returncode == 0
    assert "train 16, validation 2, test 2" in result.stdout
    assert read_directory_files(tmp_path / "a" / "b") == read_directory_files(release_directory)
    assert [path.name for path in (tmp_path / "a").iterdir()] == ["b"]


def test_release_contains_no_local_paths(tmp_path):
    config = {
        "motions": "/home/secret",
        "characters": ["C:\\secret\\hero.glb", "man_tall"],
        "backgrounds": ["/mnt/secret/yard.hdr"],
    }
    output_directory = tmp_path / "secret-release"
    release_dataset(copy_dataset(tmp_path / "secret", ["01_01"], config=config), output_directory)
    files = read_directory_files(output_directory)
    assert [name for name, content in files.items() if b"secret" in content] == []
    assert Dataset.open(output_directory).header.config["characters"] == ["hero.glb", "man_tall"]


def test_render_config_selects_motions_of_all_runs(tmp_path):
    source_directory = copy_dataset(
        tmp_path / "dataset", ["01_01", "1e3"], config={"select": ["1e3"]}
    )
    release_dataset(source_directory, tmp_path / "release")
    config = load_config(tmp_path / "release" / "render_config.yaml")
    assert (config.select, config.resolution, config.fps) == (["01_01", "1e3"], (40, 30), 4)


@pytest.mark.parametrize("name", ["clips/b.mp4", "clips/b.npz", "clips/b.h5", "manifest.jsonl"])
def test_rejects_damaged_dataset(small_dataset_directory, tmp_path, name):
    path = small_dataset_directory / name
    path.write_bytes(flip_bit(path.read_bytes(), 8 * 900))
    with pytest.raises(DatasetError, match=f"(?s)nothing was released.*{name}.*actlets render"):
        release_dataset(small_dataset_directory, tmp_path / "release")
    assert list(tmp_path.iterdir()) == [small_dataset_directory]


@pytest.mark.parametrize("output_exists", [False, True])
def test_interrupted_build_leaves_no_files(
    small_dataset_directory, tmp_path, monkeypatch, output_exists
):
    output_directory = tmp_path / "release"
    if output_exists:
        (output_directory / ".git").mkdir(parents=True)
    expected_paths = sorted(tmp_path.rglob("*"))

    def raise_interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("actlets_render.release.contents.write_checksum_file", raise_interrupt)
        release_dataset(small_dataset_directory, output_directory)
    assert sorted(tmp_path.rglob("*")) == expected_paths
    release_dataset(small_dataset_directory, output_directory)
    assert verify_dataset(output_directory).is_valid
    assert (output_directory / ".git").exists() == output_exists


def test_staging_directory_is_removed_only_when_unlocked(small_dataset_directory, tmp_path):
    staging_directory = tmp_path / ".release.partial"
    stale_shard_path = staging_directory / "release" / "shards" / "train-000007.tar"
    stale_shard_path.parent.mkdir(parents=True)
    stale_shard_path.touch()
    with FileLock(staging_directory / "lock"), pytest.raises(ActletsError, match="another"):
        release_dataset(small_dataset_directory, tmp_path / "release")
    assert stale_shard_path.exists()
    release_dataset(small_dataset_directory, tmp_path / "release")
    assert not list(tmp_path.rglob(stale_shard_path.name))


def test_never_overwrites_existing_files(
    dataset_directory, small_dataset_directory, release_copy, tmp_path
):
    user_directory = tmp_path / "user"
    user_directory.mkdir()
    (user_directory / "README.md").write_text("user data")
    expected_files = read_directory_files(tmp_path)
    for output_path in (user_directory, user_directory / "README.md", small_dataset_directory):
        with pytest.raises(ActletsError, match="was not created by `actlets release`"):
            release_dataset(small_dataset_directory, output_path)
    with pytest.raises(ActletsError, match="contains another release"):
        release_dataset(small_dataset_directory, release_copy, version="2.1.0", licence="CC-BY-4.0")
    report = release_dataset(dataset_directory, release_copy, version="2.1.0", licence="CC-BY-4.0")
    assert report.splits["train"] == 16
    assert read_directory_files(tmp_path) == expected_files


def test_accepts_release_as_source(release_directory, tmp_path):
    release_dataset(release_directory, tmp_path / "next", version="3")
    assert Dataset.open(tmp_path / "next").release.version == "3.0.0"
    expected_shards = read_directory_files(release_directory / "shards")
    assert read_directory_files(tmp_path / "next" / "shards") == expected_shards
