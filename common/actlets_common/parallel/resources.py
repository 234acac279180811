"""Tasks, and the resources that the tasks of one run share on one machine."""

import threading
from collections.abc import Callable, Hashable
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from ..errors import ActletsError, EngineError
from ..io.temporary import create_temporary_directory
from .errors import RunCancelledError, clear_traceback
from .process_pool import ProcessPool, WorkerProcess

# A task runs on a local or Dask thread, and delegates its computation to a pooled process.
type Task[Item, Result] = Callable[[WorkerResources, Item], Result]


class WorkerResources:
    """Process pools, temporary directories and cached values, all created on demand.

    Every method is thread-safe.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._is_closed = False
        self._pools: dict[Hashable, ProcessPool[Any]] = {}
        self._temporary_directory: Path | None = None
        self._exit_stack = ExitStack()
        # A separate lock, so that a slow factory does not block `close`.
        self._cache_lock = threading.Lock()
        self._cache: dict[Hashable, Any] = {}

    def get_pool[Process: WorkerProcess](
        self, key: Hashable, start_process: Callable[[], Process]
    ) -> ProcessPool[Process]:
        """Return the pool for `key`. On the first call, create it with `start_process`."""
        with self._lock:
            self._validate_open()
            return self._pools.setdefault(key, ProcessPool(start_process))

    def get_or_create[Value](self, key: Hashable, factory: Callable[[], Value]) -> Value:
        """Return the cached value for `key`. On the first call, create it with `factory`."""
        if key not in self._cache:
            with self._cache_lock:
                if key not in self._cache:
                    self._validate_open()
                    self._cache[key] = factory()
        return self._cache[key]

    def create_directory(self) -> Path:
        """Create a temporary directory that exists until `close`."""
        with self._lock:
            self._validate_open()
            if self._temporary_directory is None:
                self._temporary_directory = self._exit_stack.enter_context(
                    create_temporary_directory()
                )
            return Path(mkdtemp(dir=self._temporary_directory))

    def close(self) -> None:
        """Kill the processes, then remove the directories. Running tasks get an ActletsError."""
        with self._lock:
            self._is_closed = True
            for pool in self._pools.values():
                self._exit_stack.enter_context(closing(pool))
            exit_stack = self._exit_stack.pop_all()
        # Outside the lock, because a pool calls `create_directory` under its own lock.
        exit_stack.close()

    def _validate_open(self) -> None:
        if self._is_closed:
            raise RunCancelledError


def run_task[Item, Result](
    task: Task[Item, Result], resources: WorkerResources, item: Item
) -> Result | ActletsError:
    """Return the task's result, or its ActletsError if that concerns only `item`.

    An EngineError, or an exception of any other type, propagates and aborts the run.
    """
    try:
        return task(resources, item)
    except EngineError:
        raise
    except ActletsError as error:
        return clear_traceback(error)
