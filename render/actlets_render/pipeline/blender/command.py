"""The command line that runs Python code in Blender, with only the add-on's packages visible."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

from actlets_common.errors import EngineError

from .environment import ensure_blender_environment

_ADDON_PACKAGES = ("actlets_assets", "actlets_common", "mocap_synth")
_BLENDER_OPTIONS = ("-b", "--factory-startup", "--disable-autoexec", "--python-exit-code", "1")
# Registers each package by location. Adding its parent to sys.path would expose the host's
# site-packages, whose binary modules are built for another Python version.
_BOOTSTRAP_CODE = """\
import importlib.machinery, sys
class AddonFinder:
    @staticmethod
    def find_spec(name, path=None, target=None, parent_directories={parent_directories!r}):
        if name in parent_directories:
            return importlib.machinery.PathFinder.find_spec(name, [parent_directories[name]])
sys.meta_path.insert(0, AddonFinder)
"""


def build_blender_command(code: str, executable: str | None = None) -> list[str]:
    """Return the arguments that run `code` in a Blender `executable`, or else with bpy."""
    if not executable:
        return [str(ensure_blender_environment()), "-I", "-c", _prepend_bootstrap(code)]
    if not (executable_path := shutil.which(executable)):
        raise EngineError(f"--blender {executable}: no such program")
    # A stock Blender has numpy, but not bvhtoolbox.
    code = _prepend_bootstrap(code, "bvhtoolbox")
    return [str(Path(executable_path).absolute()), *_BLENDER_OPTIONS, "--python-expr", code]


def get_blender_variables() -> dict[str, str]:
    """Return this process's environment variables, without PYTHONHOME and PYTHONPATH."""
    variables = {
        name: value
        for name, value in os.environ.items()
        if name not in ("PYTHONHOME", "PYTHONPATH")
    }
    # A Blender linked to the system's Python derives its prefix from the first python3 on PATH.
    return variables | {"PATH": os.pathsep.join([os.defpath, *os.get_exec_path()])}


def _prepend_bootstrap(code: str, *extra_packages: str) -> str:
    module_specs = filter(None, map(find_spec, (*_ADDON_PACKAGES, *extra_packages)))
    parent_directories = {
        spec.name: str(Path(str(spec.origin)).parents[1]) for spec in module_specs
    }
    return _BOOTSTRAP_CODE.format(parent_directories=parent_directories) + code
