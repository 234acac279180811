"""Optional test dependencies. A missing one skips the test locally and fails it in CI."""

import os
import shutil
from importlib import import_module
from importlib.util import find_spec

import pytest


def require_module(name):
    """Import and return the module `name`."""
    if find_spec(name.partition(".")[0]) is None:
        _report_missing_dependency(f"module {name!r} is not installed")
    return import_module(name)


def require_program(name):
    """Return the path of the executable `name`."""
    if (path := shutil.which(name)) is None:
        _report_missing_dependency(f"program {name!r} is not on PATH")
    return path


def _report_missing_dependency(reason):
    if os.environ.get("CI"):
        pytest.fail(f"{reason}, and CI must run every test", pytrace=False)
    pytest.skip(reason, allow_module_level=True)
