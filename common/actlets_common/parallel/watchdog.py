"""A thread that starts a child process, and kills it if it stops making progress."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager

from .errors import WorkerLostError

_POLL_INTERVAL_SECONDS = 0.5
_SIGKILL_STATUS = -9


class Watchdog:
    """Calls `kill_process` if `get_progress` is constant for `timeout_seconds` while monitored."""

    def __init__(
        self,
        timeout_seconds: float,
        get_progress: Callable[[], float],
        kill_process: Callable[[], None],
    ):
        self.timeout_seconds = timeout_seconds
        self._get_progress = get_progress
        self._kill_process = kill_process
        self._is_monitoring = False
        self._has_timed_out = False
        self._stop_event = threading.Event()

    def start_process[Process](self, spawn_process: Callable[[], Process]) -> Process:
        """Call `spawn_process` on the watchdog's thread, and return its result.

        Linux sends a child's parent-death signal when the thread that spawned it exits, so that
        thread must outlive the child. This one runs until `stop`.
        """
        future: Future[Process] = Future()

        def spawn_and_poll() -> None:
            try:
                future.set_result(spawn_process())
            except Exception as error:
                future.set_exception(error)
            else:
                self._poll_progress()

        threading.Thread(target=spawn_and_poll, name="actlets-watchdog", daemon=True).start()
        return future.result()

    def stop(self) -> None:
        """Stop the watchdog's thread."""
        self._stop_event.set()

    @contextmanager
    def monitor_progress(self) -> Iterator[None]:
        """Enforce the timeout within the block."""
        self._is_monitoring = True
        try:
            yield
        finally:
            self._is_monitoring = False

    def build_error(
        self, process_name: str, exit_status: int | None, stderr_tail: str = ""
    ) -> WorkerLostError:
        """Build the error for a process that has exited, by timeout or with `exit_status`."""
        if self._has_timed_out:
            return WorkerLostError(
                f"{process_name} timed out after {self.timeout_seconds:g} s without progress"
            )
        hint = ". If memory ran out, use fewer --workers." if exit_status == _SIGKILL_STATUS else ""
        return WorkerLostError(
            f"{process_name} exited with status {exit_status}{hint}{stderr_tail}"
        )

    def _poll_progress(self) -> None:
        # Polls are counted instead of elapsed time, so that a suspended job does not time out.
        previous_progress, stalled_poll_count = None, 0
        while not self._stop_event.wait(_POLL_INTERVAL_SECONDS):
            progress = self._get_progress() if self._is_monitoring else None
            is_stalled = progress is not None and progress == previous_progress
            stalled_poll_count = stalled_poll_count + 1 if is_stalled else 0
            previous_progress = progress
            if stalled_poll_count * _POLL_INTERVAL_SECONDS >= self.timeout_seconds:
                self._has_timed_out = True
                self._kill_process()
