"""Sharded and concurrent runs on one output directory."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from actlets_common.errors import DatasetError
from actlets_render.pipeline.manifest_store import open_manifest_store
from actlets_render.planning.sharding import Shard
from tests.support.fault_injection import compute_tree_checksums


def test_concurrent_shards_produce_the_unsharded_dataset(render_job, tmp_path):
    def render_shard(index):
        return render_job.render_dataset(tmp_path, shard=Shard(index, 2))

    with ThreadPoolExecutor(2) as thread_pool:
        reports = list(thread_pool.map(render_shard, (1, 2)))
    assert [report.rendered for report in reports] == [2, 2]
    assert min(report.missing_count for report in reports) == 0
    assert compute_tree_checksums(tmp_path) == render_job.expected_checksums


def test_shards_in_separate_directories_are_merged_by_copying(render_job, tmp_path):
    target_directory, source_directory = tmp_path / "target", tmp_path / "source"
    for index, directory in enumerate((target_directory, source_directory)):
        assert render_job.render_dataset(directory, shard=Shard(index, 2)).missing_count == 2
    shutil.copytree(source_directory / "clips", target_directory / "clips", dirs_exist_ok=True)
    with (target_directory / "manifest.jsonl").open("ab") as manifest_file:
        manifest_file.write((source_directory / "manifest.jsonl").read_bytes())
    assert render_job.render_dataset(target_directory).rendered == 0
    assert compute_tree_checksums(target_directory) == render_job.expected_checksums


def test_only_overlapping_runs_conflict_and_the_last_run_removes_partial_files(
    render_job, dataset_directory
):
    settings = render_job.load_config(dataset_directory).to_stored_dict()
    with open_manifest_store(dataset_directory, settings, ["synthetic_kick_1"]):
        partial_path = dataset_directory / "clips" / f".partial-{'0' * 32}.mp4"
        partial_path.touch()
        with pytest.raises(DatasetError, match="another `actlets render`"):
            render_job.render_dataset(dataset_directory)
        assert render_job.render_dataset(dataset_directory, "mentions=walk").kept == 1
        assert partial_path.exists()
    assert compute_tree_checksums(dataset_directory) == render_job.expected_checksums


def test_active_run_locks_the_settings_and_software_before_its_first_clip(tmp_path):
    software = {"blender_version": "5.3", "renderer": "a"}
    with open_manifest_store(tmp_path, {"seed": 0, "takes": 1}, ["a"]) as first_store:
        with open_manifest_store(tmp_path, {"seed": 1, "takes": 1}, ["b"]) as second_store:
            first_store.update_header(software)
            with pytest.raises(DatasetError, match="seed was 0"):
                second_store.update_header(software)
        with (
            open_manifest_store(tmp_path, {"seed": 0, "takes": 1}, ["b"]) as third_store,
            pytest.raises(DatasetError, match='renderer was "a"'),
        ):
            third_store.update_header(software | {"renderer": "b"})
