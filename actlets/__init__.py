"""Synthetic video from motion capture, and action recognition trained on it. See docs/python.md."""

import ast
from importlib import import_module
from pathlib import Path

# The module and attribute of each public name. lazy_loader reads such stubs too, but supports
# neither other packages nor `as`.
_EXPORTS = {
    alias.asname or alias.name: ("." * statement.level + statement.module, alias.name)
    for statement in ast.parse(Path(__file__).with_suffix(".pyi").read_bytes()).body
    if isinstance(statement, ast.ImportFrom)
    for alias in statement.names
}
__all__ = sorted(_EXPORTS)


def __getattr__(name: str) -> object:
    """Import only the module of `name`, so that reading a dataset does not load scikit-learn."""
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module_name, attribute = _EXPORTS[name]
    return getattr(import_module(module_name, __name__), attribute)


def __dir__() -> list[str]:
    return __all__
