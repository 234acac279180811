"""The virtual environment of the bpy module, which needs another Python version than actlets.

It is created on first use, so a user who only classifies video never downloads Blender.
"""

import hashlib
import os
import shutil
import subprocess
import sysconfig
import textwrap
from pathlib import Path

from filelock import FileLock
from uv import find_uv_bin

from actlets_common.errors import EngineError
from actlets_common.io.cache import get_cache_directory
from actlets_common.io.temporary import create_temporary_directory
from actlets_common.logging import get_logger

logger = get_logger(__name__)

PYTHON_VERSION = "3.13"
REQUIREMENTS_PATH = Path(__file__).with_name("requirements.txt")
_RELATIVE_INTERPRETER_PATH = "Scripts/python.exe" if os.name == "nt" else "bin/python"


def ensure_blender_environment() -> Path:
    """Return the interpreter of the environment, after creating the environment if it is missing.

    It is built in a staging directory and then renamed, so one that exists is complete.
    Concurrent callers wait for the first.
    """
    requirements_digest = hashlib.sha256(REQUIREMENTS_PATH.read_bytes()).hexdigest()[:12]
    directory = (
        get_cache_directory().absolute()
        / "blender"
        / f"{sysconfig.get_platform()}-{requirements_digest}"
    )
    # A link to the base interpreter, so the environment is also rebuilt if that was uninstalled.
    interpreter_path = directory / _RELATIVE_INTERPRETER_PATH
    if not interpreter_path.exists():
        directory.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{directory}.lock"):
            if not interpreter_path.exists():
                _create_environment(directory)
    return interpreter_path


def _create_environment(directory: Path) -> None:
    logger.info(
        "Installing Blender's bpy module into %s. This happens once and takes 1 GB.", directory
    )
    # A unique name, because the uv process of a killed run may still be writing to its own.
    with create_temporary_directory(directory.parent) as staging_directory:
        _run_uv(
            ["venv", "--no-project", "--relocatable", "--python", PYTHON_VERSION, "environment"],
            staging_directory,
            f"bpy needs Python {PYTHON_VERSION}, which uv could neither find nor download",
        )
        _run_uv(
            ["pip", "sync", "--require-hashes", "--python", "environment", str(REQUIREMENTS_PATH)],
            staging_directory,
            "uv could not install bpy",
        )
        if directory.exists():
            shutil.rmtree(directory)
        (staging_directory / "environment").rename(directory)


def _run_uv(arguments: list[str], working_directory: Path, failure_message: str) -> None:
    # pyenv's shim for an installed but inactive version fails, and uv treats that as fatal.
    pyenv_root = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    pyenv_directories = map(str, pyenv_root.glob(f"versions/{PYTHON_VERSION}.*[0-9]/bin"))
    search_path = os.pathsep.join([*pyenv_directories, *os.get_exec_path()])
    result = subprocess.run(
        [find_uv_bin(), "--quiet", "--color", "never", *arguments],
        cwd=working_directory,
        env=os.environ | {"PATH": search_path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
    )
    if result.returncode:
        raise EngineError(
            f"{failure_message}:\n{textwrap.indent(result.stderr.strip(), '    ')}\n"
            "Fix that and run the command again, or pass Blender 3.4 or later as --blender PATH."
        )
