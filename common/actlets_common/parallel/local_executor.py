"""Parallel execution on this machine."""

import os
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import override

from .calls import CallTask, PickledItem
from .cpu import get_cpu_count
from .executor import Executor, IndexedResults
from .resources import Task, WorkerResources, run_task

# A Python worker takes seconds to import its modules, so idle ones are cached for later maps,
# including those of other executors: a script may call `predict` in a loop.
_IDLE_TIMEOUT_SECONDS = 60
_idle_resources: list[WorkerResources] = []


class LocalExecutor(Executor):
    """Uses up to `worker_count` processes, by default one per CPU. They start on demand."""

    is_distributed = False

    def __init__(self, worker_count: int | None = None):
        super().__init__()
        self._worker_count = worker_count
        self._task_resources = WorkerResources()

    @override
    def close(self) -> None:
        super().close()
        self._reset_task_resources()

    @override
    def _is_in_process(self, item_count: int, isolated: bool) -> bool:
        return self._worker_count == 1 or (item_count == 1 and not isolated)

    @override
    def _run_calls(self, task: CallTask, items: Sequence[PickledItem]) -> IndexedResults[bytes]:
        with _acquire_cached_resources() as resources:
            yield from self._run_in_threads(task, items, resources)

    @override
    def _run_tasks[Item, Result](
        self, task: Task[Item, Result], items: Sequence[Item], required_paths: Sequence[Path]
    ) -> IndexedResults[Result]:
        try:
            yield from self._run_in_threads(task, items, self._task_resources)
        except BaseException:
            self._reset_task_resources()
            raise

    def _run_in_threads[Item, Result](
        self, task: Task[Item, Result], items: Sequence[Item], resources: WorkerResources
    ) -> IndexedResults[Result]:
        """Yield the results in completion order. If interrupted, close `resources`."""
        with ThreadPoolExecutor(self._worker_count or get_cpu_count()) as thread_pool:
            try:
                indices_by_future = {
                    thread_pool.submit(run_task, task, resources, item): index
                    for index, item in enumerate(items)
                }
                for future in as_completed(indices_by_future):
                    yield indices_by_future.pop(future), future.result()
            except BaseException:
                thread_pool.shutdown(wait=False, cancel_futures=True)
                resources.close()  # Unblocks the running threads, which the pool then joins.
                raise

    def _reset_task_resources(self) -> None:
        self._task_resources.close()
        self._task_resources = WorkerResources()


@contextmanager
def _acquire_cached_resources() -> Iterator[WorkerResources]:
    """Yield idle resources or new ones, and return them to the cache if the block succeeds."""
    try:
        resources = _idle_resources.pop()
    except IndexError:
        resources = WorkerResources()
    yield resources
    _register_cache_hooks()
    _idle_resources.append(resources)
    timer = threading.Timer(_IDLE_TIMEOUT_SECONDS, _close_if_idle, [resources])
    timer.daemon = True
    timer.start()


def _close_if_idle(resources: WorkerResources) -> None:
    with suppress(ValueError):  # Another map has acquired them.
        _idle_resources.remove(resources)
        resources.close()


def _close_idle_resources() -> None:
    for resources in list(_idle_resources):
        _close_if_idle(resources)


@cache
def _register_cache_hooks() -> None:
    # Unlike an atexit hook, this precedes loky's, which waits for a slow, graceful shutdown.
    threading._register_atexit(_close_idle_resources)  # type: ignore[attr-defined]
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_idle_resources.clear)  # They belong to the parent.
