"""`render --scheduler` on real `dask scheduler` and `dask worker` processes."""

import pytest

from actlets_common.errors import EngineError
from actlets_common.parallel.errors import ClusterError
from actlets_render.pipeline import job as job_module
from tests.support.dependencies import require_module
from tests.support.fault_injection import (
    CommandProcess,
    compute_tree_checksums,
    find_running_processes,
    is_writing,
    start_dask_cluster,
    wait_until,
)

require_module("distributed")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with start_dask_cluster(tmp_path_factory.mktemp("dask") / "cluster") as cluster:
        yield cluster


@pytest.fixture(scope="module")
def worker_process(cluster):
    return cluster.add_worker()


def get_listening_addresses(process):
    connections = process.net_connections()
    return {connection.laddr.ip for connection in connections if connection.status == "LISTEN"}


def test_dataset_is_identical_after_worker_is_killed(
    slow_render_job, cluster, worker_process, tmp_path
):
    killed_worker_process = cluster.add_worker()
    command = CommandProcess(
        *slow_render_job.build_arguments(tmp_path), "--scheduler", cluster.address
    )
    wait_until(lambda: is_writing(killed_worker_process))
    blender_processes = killed_worker_process.children()
    killed_worker_process.kill()
    assert get_listening_addresses(worker_process) == {"127.0.0.1"}
    assert not get_listening_addresses(command.process)
    command.wait_for_success()
    assert compute_tree_checksums(tmp_path) == slow_render_job.expected_checksums
    assert len(blender_processes) == 1
    assert not find_running_processes(blender_processes + worker_process.children(), 1)


def test_software_mismatch_aborts_before_rendering(
    render_job, cluster, worker_process, tmp_path, monkeypatch
):
    dask_worker = require_module("actlets_common.parallel.dask_worker")
    client_versions = dask_worker.get_software_versions() | {"av": "1.0"}
    monkeypatch.setattr(dask_worker, "get_software_versions", lambda: client_versions)
    with pytest.raises(ClusterError, match=r"different software: av is .*, expected 1\.0"):
        render_job.render_dataset(tmp_path, scheduler=cluster.address)
    assert not (tmp_path / "clips").exists()


def test_blender_mismatch_aborts_before_rendering(
    render_job, cluster, worker_process, tmp_path, monkeypatch
):
    dataset_software = {"blender_version": "0.1", "renderer": "other"}
    monkeypatch.setattr(job_module, "_start_blender_processes", lambda *_: dataset_software)
    with pytest.raises(EngineError, match=r"but the dataset's is '0\.1'"):
        render_job.render_dataset(tmp_path, scheduler=cluster.address)
    assert not (tmp_path / "clips").exists()


def test_invalid_scheduler_address_creates_no_output(render_job, tmp_path):
    with pytest.raises(ClusterError, match="neither an address"):
        render_job.render_dataset(tmp_path / "output", scheduler="")
    assert not (tmp_path / "output").exists()
