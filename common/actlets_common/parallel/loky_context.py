"""A loky context for one worker that is isolated from the terminal and exits with its parent."""

import _multiprocessing
import ctypes
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from multiprocessing import resource_tracker as stdlib_resource_tracker
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from .loky_import import LokyContext, LokyProcess
from .loky_import import resource_tracker as loky_resource_tracker

_PR_SET_PDEATHSIG = 1
_IS_POSIX = os.name == "posix"
_WORKER_VARIABLES = {
    "MKL_NUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # loky would restart a worker that grows by 300 MB, which loading a model can exceed.
    "LOKY_MAX_MEMORY_LEAK_SIZE": str(sys.maxsize),
    # Files in the working directory must not shadow the modules that loky imports.
    "PYTHONSAFEPATH": "1",
}
# After a SIGKILL the trackers would print warnings about the semaphores that they remove.
_TRACKER_VARIABLES = {"PYTHONSAFEPATH": "1", "PYTHONWARNINGS": "ignore:resource_tracker"}
_spawn_lock = threading.Lock()


class SingleWorkerContext(LokyContext):
    """Records the process and the named semaphores that a single-worker executor creates."""

    process: LokyProcess

    def __init__(self) -> None:
        self._semaphore_names: list[str] = []

    def Process(self, **options: Any) -> LokyProcess:
        self.process = LokyProcess(**options)
        return self.process

    def Lock(self) -> Any:
        return self._record_semaphore(super().Lock())

    def BoundedSemaphore(self, value: int) -> Any:
        return self._record_semaphore(super().BoundedSemaphore(value))

    def unlink_semaphores(self) -> None:
        """Remove the semaphores' names. Call it after the worker has opened them.

        Otherwise a SIGKILL to the process group, which includes the trackers, would leak them.
        """
        for name in self._semaphore_names:
            with suppress(FileNotFoundError):
                _multiprocessing.sem_unlink(name)

    def _record_semaphore(self, semaphore: Any) -> Any:
        if _IS_POSIX:
            self._semaphore_names.append(semaphore._semlock.name)
        return semaphore


def get_worker_variables() -> dict[str, str]:
    """Return the environment variables to override in a worker."""
    # Unless this variable is defined, loky makes a crash print a traceback.
    return _WORKER_VARIABLES | {"PYTHONFAULTHANDLER": os.environ.get("PYTHONFAULTHANDLER", "")}


@contextmanager
def prepare_spawn() -> Iterator[None]:
    """Configure this process to spawn a worker within the block. Use it on a dedicated thread."""
    with _spawn_lock:
        if _IS_POSIX:
            _start_resource_trackers()
            # The worker inherits the mask, so Ctrl-C cannot interrupt it before it is initialized.
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        # Dask workers are daemonic, and multiprocessing forbids those to have children, which
        # could be orphaned. These children exit with their parent.
        current_process = multiprocessing.current_process()
        was_daemon, current_process.daemon = current_process.daemon, False
        try:
            yield
        finally:
            current_process.daemon = was_daemon


def initialize_worker(parent_pipe: Connection) -> None:
    """Configure a new worker. `parent_pipe` reaches end of file when the parent exits."""
    if sys.platform == "linux":  # This also kills a worker that is stopped or has the GIL.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    threading.Thread(target=_exit_with_parent, args=(parent_pipe,), daemon=True).start()
    # The parent handles the terminal's signals, and kills its workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if _IS_POSIX:
        os.setsid()
    os.dup2(2, 1)  # Output from libraries must not corrupt the command's standard output.
    sys.path[:] = [str(Path(entry).absolute()) for entry in sys.path]  # Calls change directory.


def _exit_with_parent(parent_pipe: Connection) -> None:
    with suppress(EOFError, OSError):
        parent_pipe.recv_bytes()
    os._exit(1)


@cache
def _start_resource_trackers() -> None:
    """Start the two trackers that loky requires. They can be configured only through os.environ."""
    previous_values = {name: os.environ[name] for name in _TRACKER_VARIABLES if name in os.environ}
    os.environ.update(_TRACKER_VARIABLES)
    try:
        loky_resource_tracker.ensure_running()
        stdlib_resource_tracker.ensure_running()
    finally:
        for name in _TRACKER_VARIABLES:
            del os.environ[name]
        os.environ.update(previous_values)
