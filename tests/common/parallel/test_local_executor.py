import os
import signal
import struct
import sys
import time
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import psutil
import pytest
from threadpoolctl import threadpool_info

from actlets_common.errors import ActletsError, DatasetError, EngineError
from actlets_common.parallel import local_executor, loky_worker
from actlets_common.parallel.factory import open_executor
from actlets_common.parallel.local_executor import LocalExecutor
from tests.support.fault_injection import find_running_processes


def map_items(function, items, worker_count=2, **options):
    with open_executor(worker_count) as executor:
        return list(executor.map(function, items, description="Items", **options))


@pytest.fixture
def empty_worker_cache():
    local_executor._close_idle_resources()
    yield
    local_executor._close_idle_resources()


@pytest.mark.parametrize("worker_count", [1, 2])
@pytest.mark.parametrize("ordered", [True, False])
def test_item_error_is_returned_and_other_items_complete(worker_count, ordered):
    def compute_square(number):
        if number == 2:
            raise DatasetError("2 is invalid")
        time.sleep(0.2 if number == 0 else 0)
        return number**2

    item_result_pairs = map_items(compute_square, range(5), worker_count, ordered=ordered)
    if ordered:
        assert [item for item, _ in item_result_pairs] == [0, 1, 2, 3, 4]
    results = dict(item_result_pairs)
    assert repr(results.pop(2)) == "DatasetError('2 is invalid')"
    assert results == {0: 0, 1: 1, 3: 9, 4: 16}


@pytest.mark.parametrize("worker_count", [1, 2])
def test_calls_use_one_thread(worker_count):
    def get_thread_counts(_):
        np.eye(2) @ np.eye(2)
        return {cv2.getNumThreads(), *(pool["num_threads"] for pool in threadpool_info())}

    initial_thread_counts = get_thread_counts(None)
    assert map_items(get_thread_counts, [0, 1], worker_count) == [(0, {1}), (1, {1})]
    assert get_thread_counts(None) == initial_thread_counts


@pytest.mark.parametrize("isolated", [False, True])
def test_unexpected_exception_propagates(isolated):
    with pytest.raises(ZeroDivisionError):
        map_items(lambda number: 1 / number, [0], isolated=isolated)


def test_crash_or_timeout_is_retried_once_and_fails_only_its_item(
    tmp_path, monkeypatch, empty_worker_cache, capfd
):
    monkeypatch.setattr(loky_worker, "STALL_TIMEOUT_SECONDS", 1.5)

    def inject_fault(path):
        with path.open("a") as file:
            file.write("x")
        if path.name == "crash":
            os.kill(os.getpid(), signal.SIGSEGV)
        if path.name == "stop_once" and path.read_text() == "x":
            os.kill(os.getpid(), signal.SIGSTOP)
        if path.name == "sleep":
            time.sleep(600)
        return path.name

    paths = [tmp_path / name for name in ("crash", "stop_once", "sleep", "valid")]
    assert [str(result) for _, result in map_items(inject_fault, paths)] == [
        f"{paths[0]}: failed twice: the worker exited with status -11",
        "stop_once",
        f"{paths[2]}: failed twice: the worker timed out after 1.5 s without progress",
        "valid",
    ]
    assert [len(path.read_text()) for path in paths] == [2, 2, 2, 1]
    assert "Fatal Python error" not in capfd.readouterr().err


def test_computation_longer_than_stall_timeout_completes(monkeypatch, empty_worker_cache):
    monkeypatch.setattr(loky_worker, "STALL_TIMEOUT_SECONDS", 1)

    def use_cpu(duration_seconds):
        deadline = time.monotonic() + duration_seconds
        while time.monotonic() < deadline:
            pass

    assert map_items(use_cpu, [2.5], isolated=True) == [(2.5, None)]


def test_crash_in_middle_of_response_is_detected():
    def send_truncated_response(_):
        frame = sys._getframe()
        while "result_queue" not in frame.f_locals:
            frame = frame.f_back
        os.write(frame.f_locals["result_queue"]._writer.fileno(), struct.pack("!i", 1000))
        os._exit(3)

    [(_, result)] = map_items(send_truncated_response, [0], isolated=True)
    assert str(result) == "Items, item 1: failed twice: the worker exited with status 3"


def test_idle_worker_that_was_killed_is_replaced():
    [(_, pid)] = map_items(lambda _: os.getpid(), [0], isolated=True)
    os.kill(pid, signal.SIGKILL)
    large_payload = bytes(1 << 22)  # Exceeds the capacity of a pipe.
    assert map_items(len, [large_payload], isolated=True)[0][1] == 1 << 22


def test_worker_is_reused_and_follows_working_directory(tmp_path, monkeypatch):
    pids = set()
    for directory in (tmp_path, tmp_path.parent):
        monkeypatch.chdir(directory)
        [(_, (pid, worker_directory))] = map_items(
            lambda _: (os.getpid(), Path.cwd()), [0], isolated=True
        )
        assert worker_directory == directory
        pids.add(pid)
    assert len(pids) == 1
    assert os.getpid() not in pids


def test_closing_executor_kills_workers_of_unfinished_map():
    def sleep_and_get_pid(duration_seconds):
        time.sleep(duration_seconds)
        return os.getpid()

    with open_executor(2) as executor:
        results = executor.map(sleep_and_get_pid, [0, 600, 600, 600], description="")
        worker_process = psutil.Process(next(results)[1])
    assert not find_running_processes([worker_process])


def test_tasks_share_resources_until_executor_closes():
    def get_directory(resources, _):
        return resources.get_or_create("key", resources.create_directory)

    with open_executor(2) as executor:
        results = [
            *executor.run_tasks(get_directory, "ab"),
            *executor.run_tasks(get_directory, "c"),
        ]
        [directory] = {directory for _, directory in results}
        assert directory.is_dir()
    assert not directory.exists()


def test_engine_error_aborts_tasks_and_executor_remains_usable():
    def raise_error(resources, error):
        resources.create_directory()
        raise error

    with closing(LocalExecutor(1)) as executor:
        with pytest.raises(EngineError):
            list(executor.run_tasks(raise_error, [EngineError()]))
        item_error = ActletsError()
        assert list(executor.run_tasks(raise_error, [item_error])) == [(0, item_error)]
