"""The package's extras (optional dependencies), and the modules that they provide."""

import os
import subprocess
from importlib import invalidate_caches
from importlib.util import find_spec

from .errors import ActletsError

_MODULES_BY_EXTRA = {
    "appearance": ("torch", "transformers"),
    "cluster": ("dask", "distributed"),
    "train": ("torch",),
}
# Set by scripts/run, which manages its own virtual environment. No other environment is modified.
_INSTALLER_VARIABLE = "ACTLETS_INSTALL_EXTRA"


def require_extra(extra_name: str, purpose: str) -> None:
    """Raise an ActletsError that names `purpose` unless the extra is or can be installed."""
    if _find_missing_modules(extra_name) and (
        installer_path := os.environ.get(_INSTALLER_VARIABLE)
    ):
        subprocess.run(["bash", installer_path, extra_name], check=False)
        invalidate_caches()
    if missing_modules := _find_missing_modules(extra_name):
        raise ActletsError(
            f"{purpose} needs {' and '.join(missing_modules)}. Install the extra from a checkout: "
            f"`scripts/install-extra {extra_name}`, or `pip install '.[{extra_name}]'`."
        )


def _find_missing_modules(extra_name: str) -> list[str]:
    return [name for name in _MODULES_BY_EXTRA[extra_name] if find_spec(name) is None]
