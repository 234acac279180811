"""The number of CPUs, and the number of threads that numerical libraries use."""

from collections.abc import Iterator
from contextlib import contextmanager


def get_cpu_count() -> int:
    """Return the number of CPUs that this process may use, given its affinity and cgroup quota."""
    from .loky_import import cpu_count

    return cpu_count()


@contextmanager
def limit_to_one_thread() -> Iterator[None]:
    """Limit OpenCV and the loaded BLAS and OpenMP libraries to one thread within the block."""
    import cv2
    from threadpoolctl import threadpool_limits

    previous_thread_count = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        cv2.setNumThreads(previous_thread_count)
