"""Fault injection for tests and benchmarks: interruptible commands, and a Dask cluster."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from actlets_common.io.checksums import compute_checksum

_LOOPBACK_OPTIONS = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def build_command(*arguments: object) -> list[str]:
    """Return the command line that runs `actlets` with `arguments`."""
    return [sys.executable, "-m", "actlets", *map(str, arguments)]


class CommandProcess:
    """An `actlets` command in its own process group, with additional environment `variables`."""

    def __init__(self, *arguments: object, **variables: object):
        self._stderr_file = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = psutil.Popen(
            build_command(*arguments),
            stdout=subprocess.DEVNULL,
            stderr=self._stderr_file,
            env=_build_environment(variables),
            start_new_session=True,
        )

    def is_running(self) -> bool:
        return self.process.poll() is None

    def read_stderr(self) -> str:
        """Return the first MiB of the command's standard error."""
        return os.pread(self._stderr_file.fileno(), 1 << 20, 0).decode()

    def send_signal(self, signal_number: int, *, group: bool = False) -> list[psutil.Process]:
        """Signal the process or its process group. Return the descendants that it had."""
        descendants = self.process.children(recursive=True)
        (os.killpg if group else os.kill)(self.process.pid, signal_number)
        return descendants

    def wait_for_exit(self) -> tuple[int, str]:
        """Return the exit status and the standard error, which must contain no traceback."""
        exit_status = self.process.wait()
        stderr = self.read_stderr()
        self._stderr_file.close()
        assert "Traceback" not in stderr, stderr
        return int(exit_status), stderr

    def wait_for_success(self) -> str:
        """Assert that the exit status is 0, and return the standard error."""
        exit_status, stderr = self.wait_for_exit()
        assert exit_status == 0, stderr
        return stderr


def compute_tree_checksums(directory: Path) -> dict[str, str]:
    """Map each relative path, including hidden ones, to its checksum, or to "" for a directory."""
    return {
        str(path.relative_to(directory)): compute_checksum(path) if path.is_file() else ""
        for path in sorted(directory.rglob("*"))
    }


def wait_until(condition: Callable[[], object], timeout_seconds: float = 300) -> None:
    """Poll `condition` until it is true. Raises an AssertionError after `timeout_seconds`."""
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline, f"the condition is false after {timeout_seconds} s"
        time.sleep(0.01)


def list_worker_processes(parent: psutil.Process) -> list[psutil.Process]:
    """List the children of `parent`, except for loky's resource trackers."""
    worker_processes = []
    for child in parent.children():
        with suppress(psutil.NoSuchProcess):
            if "resource_tracker" not in " ".join(child.cmdline()):
                worker_processes.append(child)
    return worker_processes


def find_running_processes(
    processes: Sequence[psutil.Process], timeout_seconds: float = 5
) -> list[psutil.Process]:
    """Wait up to `timeout_seconds` for `processes` to exit, and return those that have not."""

    def is_running(process: psutil.Process) -> bool:
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    with suppress(AssertionError):
        wait_until(lambda: not any(map(is_running, processes)), timeout_seconds)
    return list(filter(is_running, processes))


def is_writing(process: psutil.Process) -> bool:
    """Return whether `process` has the temporary file of an atomic write open."""
    with suppress(psutil.Error):
        return any(".partial-" in file.path for file in process.open_files())
    return False


@dataclass(frozen=True)
class DaskCluster:
    """A `dask scheduler` process on the loopback interface."""

    address: str
    scheduler_file_path: Path
    exit_stack: ExitStack

    def add_worker(self, *, use_nanny: bool = False, **variables: object) -> psutil.Popen:
        """Start a `dask worker` in its own working directory, and wait until it has registered."""
        directory = Path(tempfile.mkdtemp(dir=self.scheduler_file_path.parent))
        options = ("--nthreads", "1", "--nanny" if use_nanny else "--no-nanny")
        worker_process = _start_dask_process(
            self.exit_stack, directory, "worker", self.address, *options, **variables
        )
        wait_until(lambda: "Registered to" in (directory / "log").read_text())
        return worker_process


@contextmanager
def start_dask_cluster(directory: Path) -> Iterator[DaskCluster]:
    """Yield a cluster with no workers, whose files are in the new `directory`."""
    directory.mkdir(parents=True)
    scheduler_file_path = directory / "scheduler.json"
    with ExitStack() as exit_stack:
        options = ("--port", "0", "--scheduler-file", str(scheduler_file_path))
        _start_dask_process(exit_stack, directory, "scheduler", *options)
        wait_until(
            lambda: scheduler_file_path.exists() and scheduler_file_path.read_text().endswith("}")
        )
        address = json.loads(scheduler_file_path.read_text())["address"]
        yield DaskCluster(address, scheduler_file_path, exit_stack)


def _start_dask_process(
    exit_stack: ExitStack, directory: Path, *arguments: str, **variables: object
) -> psutil.Popen:
    with (directory / "log").open("w") as log_file:
        process = psutil.Popen(
            [sys.executable, "-m", "dask", *arguments, *_LOOPBACK_OPTIONS],
            cwd=directory,
            stdout=log_file,
            stderr=log_file,
            env=_build_environment({"TMPDIR": directory} | variables),
        )

    @exit_stack.callback
    def kill_process() -> None:
        if process.poll() is None:
            process.kill()
            process.wait()

    return process


def _build_environment(variables: dict[str, object]) -> dict[str, str]:
    return os.environ | {name: str(value) for name, value in variables.items()}
