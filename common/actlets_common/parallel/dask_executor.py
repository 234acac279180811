"""Parallel execution on a Dask cluster: the client side."""

import logging
import operator
import os
import pickle
import pkgutil
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, override

from dask.task_spec import Task as DaskTask
from distributed import Client, Future, KilledWorker
from distributed.client import ClosedClientError, FutureCancelledError
from distributed.utils import silence_logging_cmgr

from ..io.cache import get_cache_directory
from ..io.temporary import create_temporary_directory
from ..logging import get_logger
from . import dask_worker
from .calls import CallTask, PickledItem
from .errors import ClusterError
from .executor import Executor, IndexedResults
from .resources import Task

logger = get_logger(__name__)

_TIMEOUT_VARIABLE = "ACTLETS_WAIT_SECONDS"
_DEFAULT_TIMEOUT_SECONDS = 30
_MAX_PENDING_FUTURE_COUNT = 10_000
_MAX_INLINE_TASK_BYTES = 100_000  # A larger task is uploaded once instead of with every item.
_RESUME_HINT = "Completed results are kept; run the same command again to resume."


class DaskExecutor(Executor):
    """Submits tasks to a Dask scheduler. Each thread of a Dask worker controls one process."""

    is_distributed = True

    def __init__(
        self, client: Client, address: str, timeout_seconds: float, input_paths: Sequence[Path]
    ):
        super().__init__()
        self._client = client
        self._address = address
        self._timeout_seconds = timeout_seconds
        self._input_paths = [path for path in input_paths if path.exists()]
        self._run_id = uuid.uuid4().hex
        self._exit_stack = ExitStack()

    @override
    def close(self) -> None:
        async def close_remote_run() -> None:
            await self._client.run(dask_worker.close_run, self._run_id, on_error="ignore")

        with self._exit_stack:
            super().close()
            with suppress(Exception):  # Unreachable workers close the run after an idle timeout.
                self._client.sync(close_remote_run, callback_timeout=5)

    def wait_for_worker(self) -> None:
        """Block until the scheduler has a worker. Raises a ClusterError after the timeout."""
        deadline = time.monotonic() + self._timeout_seconds
        if self._has_workers():
            return
        logger.info(
            "Waiting up to %g s for a worker to join %s.", self._timeout_seconds, self._address
        )
        while not self._has_workers():
            if time.monotonic() > deadline:
                raise ClusterError(
                    f"--scheduler {self._address}: it has no workers after "
                    f"{self._timeout_seconds:g} s. Start one with `dask worker`, or increase "
                    f"{_TIMEOUT_VARIABLE}. {_RESUME_HINT}"
                )
            time.sleep(0.5)

    @override
    def _is_in_process(self, item_count: int, isolated: bool) -> bool:
        return False

    @override
    def _run_calls(self, task: CallTask, items: Sequence[PickledItem]) -> IndexedResults[bytes]:
        required_paths = [*self._input_paths, task.working_directory, self._cache_marker_directory]
        return self._run_tasks(task, items, required_paths)

    @override
    def _run_tasks[Item, Result](
        self, task: Task[Item, Result], items: Sequence[Item], required_paths: Sequence[Path]
    ) -> IndexedResults[Result]:
        # The graph contains only bytes and standard library objects, so the scheduler does not
        # need actlets, and a worker can compare versions before it unpickles the task.
        common_arguments = (
            DaskTask(None, pkgutil.resolve_name, f"{dask_worker.__name__}:execute_task"),
            self._run_id,
            dask_worker.get_software_versions(),
            [str(path.absolute()) for path in required_paths],
        )
        pickled_task: Any = pickle.dumps(task)
        key_prefix = f"actlets-{uuid.uuid4().hex}"
        unsubmitted_items = enumerate(items)
        indices_by_future: dict[Future, int] = {}
        completed_futures: SimpleQueue[Future] = SimpleQueue()
        try:
            if len(pickled_task) > _MAX_INLINE_TASK_BYTES:
                pickled_task = self._client.submit(bytes, pickled_task, pure=False)
            while True:
                for index, item in islice(
                    unsubmitted_items, _MAX_PENDING_FUTURE_COUNT - len(indices_by_future)
                ):
                    arguments = *common_arguments, pickled_task, pickle.dumps(item)
                    future = self._client.submit(
                        operator.call, *arguments, key=(key_prefix, index), priority=-index
                    )
                    indices_by_future[future] = index
                    future.add_done_callback(completed_futures.put)
                if not indices_by_future:
                    return
                future = self._wait_for_completion(completed_futures)
                yield indices_by_future.pop(future), self._fetch_result(future)
                future.release()
        except (ClosedClientError, FutureCancelledError) as error:
            raise self._build_connection_error() from error
        finally:
            for future in indices_by_future:
                future.release()

    @cached_property
    def _cache_marker_directory(self) -> Path:
        """A uniquely named directory: a worker that can read it shares this machine's cache."""
        return self._exit_stack.enter_context(create_temporary_directory(get_cache_directory()))

    def _has_workers(self) -> bool:
        try:
            return bool(self._client.nthreads())
        except (OSError, AttributeError, RuntimeError) as error:  # Depends on the client's state.
            raise self._build_connection_error() from error

    def _wait_for_completion(self, completed_futures: SimpleQueue[Future]) -> Future:
        while True:
            try:
                return completed_futures.get(timeout=2)
            except Empty:
                self.wait_for_worker()

    def _fetch_result(self, future: Future) -> Any:
        try:
            while True:  # Dask recomputes the result if its worker has exited.
                with suppress(TimeoutError):
                    return pickle.loads(future.result(timeout=60))
                self.wait_for_worker()
        except KilledWorker as error:
            raise ClusterError(
                f"--scheduler {self._address}: {error.allowed_failures + 1} workers died while "
                f"executing the same task, most recently {error.last_worker.address}. "
                f"{_RESUME_HINT}"
            ) from error
        except ImportError as error:
            raise ClusterError(
                f"--scheduler {self._address}: a worker cannot import actlets or a dependency "
                f"({error}). Start `dask worker` from the environment that runs this command."
            ) from error

    def _build_connection_error(self) -> ClusterError:
        return ClusterError(f"--scheduler {self._address}: the connection was lost. {_RESUME_HINT}")


@contextmanager
def open_dask_executor(address: str, input_paths: Sequence[Path]) -> Iterator[DaskExecutor]:
    """Connect to `address`, a scheduler's address or scheduler file, and wait for a worker."""
    timeout_seconds = _read_timeout_seconds()
    address = address.strip()
    # Dask would log, with tracebacks, the failures that are raised as ClusterError.
    with silence_logging_cmgr(logging.CRITICAL):
        client = _connect_client(address, timeout_seconds)
        try:
            with closing(DaskExecutor(client, address, timeout_seconds, input_paths)) as executor:
                executor.wait_for_worker()
                yield executor
        finally:
            with suppress(OSError):
                client.close(timeout=5)


def _read_timeout_seconds() -> float:
    timeout_text = os.environ.get(_TIMEOUT_VARIABLE)
    try:
        return float(timeout_text or _DEFAULT_TIMEOUT_SECONDS)
    except ValueError:
        raise ClusterError(
            f"{_TIMEOUT_VARIABLE} must be a number of seconds, got {timeout_text!r}"
        ) from None


def _connect_client(address: str, timeout_seconds: float) -> Client:
    is_scheduler_file = Path(address).is_file()
    # With an empty address, Dask would start a local cluster.
    if not (is_scheduler_file or address.rpartition(":")[2].isdecimal()):
        raise ClusterError(
            f"--scheduler {address}: neither an address such as tcp://127.0.0.1:8786, "
            "nor a scheduler file"
        )
    connection_options = {"scheduler_file" if is_scheduler_file else "address": address}
    try:
        return Client(**connection_options, timeout=max(timeout_seconds, 2), set_as_default=False)
    except Exception as error:  # An invalid address, file or certificate has no specific type.
        raise ClusterError(
            f"--scheduler {address}: cannot connect ({str(error) or type(error).__name__}). "
            "Check that `dask scheduler` is running at that address."
        ) from error
