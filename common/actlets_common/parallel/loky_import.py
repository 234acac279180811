"""Imports loky without breaking joblib. Import loky's names only from this module.

loky and joblib's vendored copy register their multiprocessing contexts under the same names. If
loky replaced joblib's, an application's `joblib.Parallel` would use the wrong resource tracker.
"""

import multiprocessing.context

_context_registry = multiprocessing.context._concrete_contexts  # type: ignore[attr-defined]
_previous_contexts = dict(_context_registry)
try:
    from loky import BrokenProcessPool, ProcessPoolExecutor, cpu_count
    from loky.backend import resource_tracker
    from loky.backend.context import LokyContext
    from loky.backend.process import LokyProcess
finally:
    _context_registry.update(_previous_contexts)

__all__ = [
    "BrokenProcessPool",
    "LokyContext",
    "LokyProcess",
    "ProcessPoolExecutor",
    "cpu_count",
    "resource_tracker",
]
