"""A Python worker process: a single-worker loky executor, so that a crash affects only one item."""

import multiprocessing
import os
from collections.abc import Callable
from contextlib import suppress

import psutil

from .loky_context import (
    SingleWorkerContext,
    get_worker_variables,
    initialize_worker,
    prepare_spawn,
)
from .loky_import import BrokenProcessPool, ProcessPoolExecutor
from .watchdog import Watchdog

# The duration of a call is unknown, so the timeout applies to a period with no CPU usage.
STALL_TIMEOUT_SECONDS = 60.0
_MAX_CALL_CPU_SECONDS = 24 * 3600  # Terminates an infinite loop.


class LokyWorker:
    """Executes one call at a time. It implements `WorkerProcess`."""

    def __init__(self) -> None:
        self._context = SingleWorkerContext()
        self._call_start_cpu_seconds = 0.0
        self._watchdog = Watchdog(STALL_TIMEOUT_SECONDS, self._get_call_cpu_seconds, self.kill)
        self._process = self._watchdog.start_process(self._spawn_worker)

    def call_function[Result](self, function: Callable[..., Result], *arguments: object) -> Result:
        """Return function(*arguments). Raises a WorkerLostError after a crash or a timeout."""
        self._call_start_cpu_seconds = self._get_cpu_seconds()
        try:
            with self._watchdog.monitor_progress():
                return self._executor.submit(function, *arguments).result()
        except BrokenProcessPool as error:
            self.close()
            exit_status = self._context.process.exitcode
            raise self._watchdog.build_error("the worker", exit_status) from error

    def kill(self) -> None:
        with suppress(psutil.NoSuchProcess):
            self._process.kill()

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)
        self._watchdog.stop()
        self._parent_pipe_writer.close()

    def _spawn_worker(self) -> psutil.Process:
        parent_pipe_reader, self._parent_pipe_writer = multiprocessing.Pipe(duplex=False)
        with prepare_spawn(), parent_pipe_reader:
            self._executor = ProcessPoolExecutor(
                max_workers=1,
                context=self._context,
                initializer=initialize_worker,
                initargs=(parent_pipe_reader,),
                env=get_worker_variables(),
            )
            first_call = self._executor.submit(os.getpid)  # loky spawns on the first submission.
        context = self._context
        first_call.add_done_callback(lambda _: context.unlink_semaphores())
        # loky leaves the worker's ends of the pipes open here. If the worker died in the middle of
        # a message, loky's threads would then block forever instead of getting EOF or EPIPE.
        self._executor._result_queue._writer.close()
        self._executor._call_queue._reader.close()
        return psutil.Process(context.process.pid)

    def _get_call_cpu_seconds(self) -> float:
        return min(self._get_cpu_seconds() - self._call_start_cpu_seconds, _MAX_CALL_CPU_SECONDS)

    def _get_cpu_seconds(self) -> float:
        """Return the user and system time of the worker and its terminated children."""
        try:
            return sum(self._process.cpu_times()[:4])
        except psutil.NoSuchProcess:
            return 0
