"""Selection of an executor, for the entry points."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from .executor import Executor
from .local_executor import LocalExecutor


@contextmanager
def open_executor(
    worker_count: int | None = None,
    scheduler: str | None = None,
    *,
    input_paths: Sequence[Path] = (),
) -> Iterator[Executor]:
    """Yield a Dask executor if `scheduler` is given, or else a local one, and close it afterwards.

    Args:
        worker_count: The number of local processes. The default is one per CPU.
        scheduler: The address of a Dask scheduler, or the path of its scheduler file.
        input_paths: Paths that Dask workers must be able to read to execute `Executor.map`.
    """
    if scheduler is None:
        with closing(LocalExecutor(worker_count)) as local_executor:
            yield local_executor
    else:
        from .dask_executor import open_dask_executor  # Dask is optional, and slow to import.

        with open_dask_executor(scheduler, input_paths) as dask_executor:
            yield dask_executor
