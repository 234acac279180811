"""A pool of worker processes that retries an item once after a crash or a timeout."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from ..errors import ActletsError, EngineError
from .errors import RunCancelledError, WorkerLostError


class WorkerProcess(Protocol):
    """A child process that serves one thread at a time."""

    def kill(self) -> None:
        """Kill the process. Any thread may call this."""

    def close(self) -> None:
        """Kill the process, wait for it to exit, and release its pipes."""


class ProcessPool[Process: WorkerProcess]:
    """Starts one process per concurrent caller, and reuses idle processes."""

    def __init__(self, start_process: Callable[[], Process]):
        self._start_process = start_process
        self._lock = threading.Lock()
        self._idle_processes: list[Process] = []
        self._busy_processes: set[Process] = set()
        self._is_closed = False

    def run_with_retry[Result](
        self, function: Callable[[Process], Result], item_name: object
    ) -> Result:
        """Call `function` with a process. After a WorkerLostError, retry once with a new process.

        A second failure raises an ActletsError whose message starts with `item_name`.
        """
        with suppress(WorkerLostError):
            return self._run_once(function, allow_reuse=True)
        try:
            return self._run_once(function, allow_reuse=False)
        except EngineError:
            raise
        except WorkerLostError as error:
            raise ActletsError(f"{item_name}: failed twice: {error}") from error

    def close(self) -> None:
        """Kill every process. Threads that are using one get an ActletsError."""
        with self._lock:
            self._is_closed = True
            for process in (*self._busy_processes, *self._idle_processes):
                process.kill()
            while self._idle_processes:
                self._idle_processes.pop().close()

    def _run_once[Result](
        self, function: Callable[[Process], Result], *, allow_reuse: bool
    ) -> Result:
        process = self._acquire_process(allow_reuse)
        is_reusable = False
        try:
            result = function(process)
            is_reusable = True
            return result
        except ActletsError as error:
            # The base class reports an invalid input file, which leaves the process usable.
            is_reusable = type(error) is ActletsError
            raise
        finally:
            self._release_process(process, is_reusable)

    def _acquire_process(self, allow_reuse: bool) -> Process:
        with self._lock:
            if self._is_closed:
                raise RunCancelledError
            if allow_reuse and self._idle_processes:
                process = self._idle_processes.pop()
            else:
                process = self._start_process()
            self._busy_processes.add(process)
            return process

    def _release_process(self, process: Process, is_reusable: bool) -> None:
        with self._lock:
            self._busy_processes.discard(process)
            if is_reusable and not self._is_closed:
                self._idle_processes.append(process)
            else:
                process.close()
