"""A thread pool for work that releases the GIL, such as hashing, decompressing and decoding."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from ..progress import show_progress


def map_in_threads[Item, Result](
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    description: str,
    thread_count: int,
) -> list[tuple[Item, Result]]:
    """Return (item, function(item)) for each item, in order, and show a progress bar."""
    thread_pool = ThreadPoolExecutor(thread_count)
    results = []
    try:
        with show_progress(description, len(items)) as advance_progress:
            for item, result in zip(items, thread_pool.map(function, items), strict=True):
                results.append((item, result))
                advance_progress(1)
    finally:
        thread_pool.shutdown(cancel_futures=True)
    return results
