"""Single-threaded function calls, in this process or in a Python worker process."""

import os
import pickle
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle

from ..errors import ActletsError
from .cpu import limit_to_one_thread
from .errors import clear_traceback
from .resources import WorkerResources


def call_in_process[Item, Result](
    function: Callable[[Item], Result], item: Item
) -> Result | ActletsError:
    """Return function(item), computed on one thread, or the ActletsError that it raises."""
    with limit_to_one_thread():
        try:
            return function(item)
        except ActletsError as error:
            return clear_traceback(error)


@dataclass(frozen=True)
class PickledItem:
    """An item, and the name that identifies it in error messages."""

    name: str
    content: bytes

    @classmethod
    def from_item(cls, item: object, name: object) -> PickledItem:
        return cls(str(name), cloudpickle.dumps(item))


@dataclass(frozen=True)
class CallTask:
    """A task that calls a function in a worker process.

    The function is pickled once for all items, and a Dask worker forwards it, the item and the
    result without unpickling them.
    """

    pickled_function: bytes
    working_directory: Path

    @classmethod
    def from_function(cls, function: Callable[[Any], Any]) -> CallTask:
        return cls(cloudpickle.dumps(function), Path.cwd())

    def __call__(self, resources: WorkerResources, item: PickledItem) -> bytes:
        """Return the response for `item`, which `decode_response` decodes."""
        from .loky_worker import LokyWorker  # In-process execution does not import loky.

        return resources.get_pool(LokyWorker, LokyWorker).run_with_retry(
            lambda worker: worker.call_function(self._compute_response, item), item.name
        )

    def _compute_response(self, item: PickledItem) -> bytes:
        try:
            os.chdir(self.working_directory)
            function = pickle.loads(self.pickled_function)
            return cloudpickle.dumps((call_in_process(function, pickle.loads(item.content)), None))
        except Exception as error:
            error.add_note(traceback.format_exc())
            return cloudpickle.dumps((None, error))


def decode_response(response: bytes | ActletsError) -> Any:
    """Return the result or the ActletsError of a CallTask. Re-raise any other exception."""
    if isinstance(response, ActletsError):
        return response
    result, unexpected_error = pickle.loads(response)
    if unexpected_error is not None:
        raise unexpected_error
    return result
