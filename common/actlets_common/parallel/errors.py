"""Errors of parallel execution."""

from ..errors import ActletsError


class ClusterError(ActletsError):
    """The Dask cluster is unreachable, or cannot execute this run."""


class WorkerLostError(ActletsError):
    """A worker process crashed or timed out. Its item may succeed on a new process."""


class RunCancelledError(ActletsError):
    """A task requested a resource after its run was cancelled."""

    def __init__(self, message: str = "the run was cancelled"):
        super().__init__(message)


def clear_traceback(error: ActletsError) -> ActletsError:
    """Return `error` without its traceback and causes, which reference the failed call's arrays."""
    error.__cause__ = error.__context__ = None
    return error.with_traceback(None)
