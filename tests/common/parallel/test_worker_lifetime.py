"""Scripts without a `__main__` guard: their imports, their output, and their workers' lifetime."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.support.fault_injection import (
    find_running_processes,
    list_worker_processes,
    wait_until,
)

SCRIPT_TEMPLATE = """
import pathlib, signal, sys, time
from actlets_common.parallel.factory import open_executor

def process_item(index):
    print("library output", flush=True)
    pathlib.Path(f"started_{{index}}").touch()
    time.sleep({sleep_seconds})

signal.signal(signal.SIGINT, lambda *_: sys.exit(130))
signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
with open_executor({worker_count}) as executor:
    list(executor.map(process_item, range({item_count}), description=""))
print([name for name in ("dask", "loky") if name in sys.modules])
"""


@pytest.fixture
def start_script(tmp_path):
    """A function that starts SCRIPT_TEMPLATE in `tmp_path`, in its own process group."""
    processes = []

    def start_process(worker_count=2, item_count=2, sleep_seconds=0):
        script_path = tmp_path / "scripts" / "script.py"
        script_path.parent.mkdir()
        script_path.write_text(
            SCRIPT_TEMPLATE.format(
                worker_count=worker_count, item_count=item_count, sleep_seconds=sleep_seconds
            )
        )
        process = psutil.Popen(
            [sys.executable, script_path],
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        processes.append(process)
        return process

    yield start_process
    for process in processes:
        if process.poll() is None:
            process.kill()


@pytest.mark.parametrize(("worker_count", "item_count"), [(1, 2), (None, 1)])
def test_in_process_map_imports_neither_loky_nor_dask(start_script, worker_count, item_count):
    stdout, _ = start_script(worker_count, item_count).communicate(timeout=60)
    assert stdout.splitlines()[-1] == "[]"


def test_workers_print_to_stderr_and_ignore_modules_in_working_directory(start_script, tmp_path):
    (tmp_path / "signal.py").write_text("raise RuntimeError")
    stdout, stderr = start_script().communicate(timeout=50)
    assert stdout == "['loky']\n"
    assert stderr.count("library output") == 2
    assert "Traceback" not in stderr


@pytest.mark.parametrize(
    ("signal_number", "send_signal", "expected_status"),
    [
        (signal.SIGKILL, os.kill, -9),
        (signal.SIGKILL, os.killpg, -9),
        (signal.SIGTERM, os.kill, 143),
        (signal.SIGINT, os.killpg, 130),
    ],
)
def test_signal_leaves_no_process_semaphore_or_warning(
    start_script, tmp_path, signal_number, send_signal, expected_status
):
    script_process = start_script(sleep_seconds=600)
    semaphore_pattern = f"sem.loky-{script_process.pid}-*"
    wait_until(lambda: len(list(tmp_path.glob("started_*"))) == 2, 60)
    wait_until(lambda: not list(Path("/dev/shm").glob(semaphore_pattern)), 10)
    child_processes = script_process.children()
    list_worker_processes(script_process)[0].suspend()  # A stopped process cannot exit by itself.
    send_signal(script_process.pid, signal_number)
    _, stderr = script_process.communicate(timeout=30)
    assert script_process.returncode == expected_status
    assert not find_running_processes(child_processes)
    assert "Traceback" not in stderr
    assert "resource_tracker" not in stderr


def test_sigint_during_worker_startup_prints_no_traceback(start_script):
    script_process = start_script(sleep_seconds=600)

    def has_started_worker():
        worker_processes = list_worker_processes(script_process)
        return any("popen_loky" in " ".join(worker.cmdline()) for worker in worker_processes)

    wait_until(has_started_worker, 60)
    os.killpg(script_process.pid, signal.SIGINT)
    _, stderr = script_process.communicate(timeout=30)
    assert script_process.returncode == 130
    assert "Traceback" not in stderr
    assert "KeyboardInterrupt" not in stderr
