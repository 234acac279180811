"""The interface for parallel execution. `factory.open_executor` selects an implementation."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, ClassVar
from weakref import WeakSet

from ..errors import ActletsError
from ..progress import show_progress
from .calls import CallTask, PickledItem, call_in_process, decode_response
from .resources import Task

type IndexedResults[Result] = Generator[tuple[int, Result | ActletsError]]


def unwrap_result[Result](result: Result | ActletsError) -> Result:
    """Return `result`, or raise it if it is an ActletsError."""
    if isinstance(result, ActletsError):
        raise result
    return result


def _get_default_name(item: Any) -> object:
    return item if isinstance(item, Path) else getattr(item, "id", None)


class Executor(ABC):
    """Processes items in parallel. An ActletsError fails only the item that raised it."""

    is_distributed: ClassVar[bool]  # Whether workers may be on other machines.

    def __init__(self) -> None:
        self._generators: WeakSet[Generator[Any]] = WeakSet()

    def map[Item, Result](
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        *,
        description: str,
        ordered: bool = True,
        get_name: Callable[[Item], object] = _get_default_name,
        isolated: bool = False,
    ) -> Generator[tuple[Item, Result | ActletsError]]:
        """Yield each item with function(item), or with the ActletsError that the call raised.

        Each call uses one thread. If its worker crashes or times out, a new worker retries it
        once. `function` and the item are pickled for each call, so pass large data as a path.

        Args:
            description: The label of the progress bar.
            ordered: Whether to yield in the order of `items` instead of in completion order.
            get_name: Returns the name of an item, for the error after a second failure.
            isolated: Whether a single item also needs a worker process, to contain a crash.
        """
        if self._is_in_process(len(items), isolated):
            results = ((index, call_in_process(function, item)) for index, item in enumerate(items))
        else:
            names = [
                get_name(item) or f"{description}, item {item_number}"
                for item_number, item in enumerate(items, start=1)
            ]
            results = self._call_in_workers(function, items, names)
        return self._register_generator(_collect_results(items, results, description, ordered))

    def run_tasks[Item, Result](
        self,
        task: Task[Item, Result],
        items: Sequence[Item],
        *,
        required_paths: Sequence[Path] = (),
    ) -> IndexedResults[Result]:
        """Call task(resources, item) on threads, for tasks that control their own processes.

        Items start in order. Yields (index, result or ActletsError) in completion order; an
        EngineError is raised instead. Every machine must be able to read `required_paths`.
        """
        return self._register_generator(self._run_tasks(task, items, required_paths))

    def close(self) -> None:
        """Cancel any unfinished `map` or `run_tasks`, and release the tasks' resources."""
        for generator in list(self._generators):
            generator.close()

    @abstractmethod
    def _is_in_process(self, item_count: int, isolated: bool) -> bool:
        """Return whether `map` should call the function in this process."""

    @abstractmethod
    def _run_calls(self, task: CallTask, items: Sequence[PickledItem]) -> IndexedResults[bytes]:
        """Execute the calls of `map`."""

    @abstractmethod
    def _run_tasks[Item, Result](
        self, task: Task[Item, Result], items: Sequence[Item], required_paths: Sequence[Path]
    ) -> IndexedResults[Result]:
        """Execute the tasks of `run_tasks`."""

    def _call_in_workers[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item], names: Sequence[object]
    ) -> IndexedResults[Result]:
        pickled_items = list(map(PickledItem.from_item, items, names, strict=True))
        with closing(self._run_calls(CallTask.from_function(function), pickled_items)) as responses:
            for index, response in responses:
                yield index, decode_response(response)

    def _register_generator[Value](self, generator: Generator[Value]) -> Generator[Value]:
        self._generators.add(generator)
        return generator


def _collect_results[Item, Result](
    items: Sequence[Item], results: IndexedResults[Result], description: str, ordered: bool
) -> Generator[tuple[Item, Result | ActletsError]]:
    """Yield (item, result) while showing a progress bar. If `ordered`, restore the input order."""
    if not items:
        return
    buffered_results: dict[int, Result | ActletsError] = {}
    next_index = 0
    with show_progress(description, len(items)) as advance_progress, closing(results):
        for index, result in results:
            advance_progress(1)
            if not ordered:
                yield items[index], result
                continue
            buffered_results[index] = result
            while next_index in buffered_results:
                yield items[next_index], buffered_results.pop(next_index)
                next_index += 1
