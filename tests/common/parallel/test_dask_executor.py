"""`Executor.map` on real `dask scheduler` and `dask worker` processes."""

import os
import socket
from pathlib import Path

import psutil
import pytest

from actlets_common.parallel.errors import ClusterError
from actlets_common.parallel.factory import open_executor
from tests.support.dependencies import require_module
from tests.support.fault_injection import find_running_processes, start_dask_cluster

require_module("distributed")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with start_dask_cluster(tmp_path_factory.mktemp("dask") / "cluster") as cluster:
        yield cluster


@pytest.fixture(scope="module")
def nanny_process(cluster):
    """A worker as `dask worker` starts it by default: a daemonic child of a nanny process."""
    return cluster.add_worker(use_nanny=True)


def test_map_runs_on_cluster_in_client_working_directory(
    cluster, nanny_process, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    Path("input").write_text("content")
    payload_bytes = bytes(200_000)  # Exceeds the size up to which a task is sent inline.

    def read_input(path):
        return os.getpid(), path.read_text(), len(payload_bytes)

    with open_executor(1, str(cluster.scheduler_file_path)) as executor:
        assert executor.is_distributed
        [(_, (pid, *values))] = executor.map(read_input, [Path("input")], description="")
        worker_process = psutil.Process(pid)
        assert worker_process.parent().ppid() == nanny_process.pid
    assert values == ["content", 200_000]
    assert not find_running_processes([worker_process])


def test_unreadable_input_path_raises_error_naming_worker(cluster, nanny_process, tmp_path):
    input_directory = tmp_path / "videos"
    input_directory.mkdir()
    with open_executor(scheduler=cluster.address, input_paths=[input_directory]) as executor:
        input_directory.rmdir()
        with pytest.raises(ClusterError, match=r"the worker tcp://.* cannot read .*videos"):
            list(executor.map(abs, [1], description=""))


def test_scheduler_without_workers_times_out(tmp_path, monkeypatch):
    monkeypatch.setenv("ACTLETS_WAIT_SECONDS", "0")
    with (
        start_dask_cluster(tmp_path / "cluster") as empty_cluster,
        pytest.raises(ClusterError, match="it has no workers"),
        open_executor(scheduler=empty_cluster.address),
    ):
        pass


def test_connection_error_without_a_message_is_reported_by_type(tmp_path, monkeypatch):
    def raise_timeout(**_):
        raise TimeoutError

    monkeypatch.setattr("actlets_common.parallel.dask_executor.Client", raise_timeout)
    (scheduler_path := tmp_path / "scheduler.json").touch()
    with (
        pytest.raises(ClusterError, match=r"cannot connect \(TimeoutError\)"),
        open_executor(scheduler=str(scheduler_path)),
    ):
        pass


def test_unreachable_scheduler_raises_cluster_error(monkeypatch):
    monkeypatch.setenv("ACTLETS_WAIT_SECONDS", "0")
    with socket.socket() as bound_socket:  # It reserves a port without listening.
        bound_socket.bind(("127.0.0.1", 0))
        with (
            pytest.raises(ClusterError, match="cannot connect"),
            open_executor(scheduler=f"127.0.0.1:{bound_socket.getsockname()[1]}"),
        ):
            pass
