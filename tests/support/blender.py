"""Runs a script in a Blender process: the bpy module, or the executable ACTLETS_TEST_BLENDER."""

import os
import subprocess

from actlets_render.pipeline.blender.command import build_blender_command, get_blender_variables
from actlets_render.pipeline.blender.environment import ensure_blender_environment

EXECUTABLE_PATH = os.environ.get("ACTLETS_TEST_BLENDER")
BLENDER_OPTIONS = ["--blender", EXECUTABLE_PATH] if EXECUTABLE_PATH else []


def run_script(script_path, function_name, directory, **variables):
    """Call `function_name(directory)` of `script_path`, with the add-on's packages importable.

    The script may import its sibling modules. `variables` are added to the environment.
    """
    command = build_blender_command(
        _build_call_source(script_path, function_name, directory), EXECUTABLE_PATH
    )
    return _run_command(command, directory, variables)


def run_isolated_script(script_path, function_name, directory, **variables):
    """Run `script_path` as `run_script` does, without the add-on's packages and dependencies."""
    code = _build_call_source(script_path, function_name, directory)
    if EXECUTABLE_PATH:
        options = ["-b", "--factory-startup", "--python-exit-code", "1"]
        return _run_command(
            [EXECUTABLE_PATH, *options, "--python-expr", code], directory, variables
        )
    package_directory = directory / "site-packages"
    package_directory.mkdir()
    for path in find_bpy_directory().parent.iterdir():
        if not path.name.startswith(("bvhtoolbox", "transforms3d")):
            (package_directory / path.name).symlink_to(path)
    # -S removes the environment's site-packages, which contains bvhtoolbox.
    code = f"import sys; sys.path.append({str(package_directory)!r}); {code}"
    command = [ensure_blender_environment(), "-I", "-S", "-c", code]
    return _run_command(command, directory, variables)


def find_bpy_directory():
    """Return the directory of the bpy package in the worker environment."""
    (directory,) = ensure_blender_environment().parents[1].glob("lib/*/site-packages/bpy")
    return directory


def _build_call_source(script_path, function_name, directory):
    return (
        "import os, pathlib, runpy, sys; "
        f"sys.path.append({str(script_path.parent)!r}); "
        f"import bpy; function = runpy.run_path({str(script_path)!r})[{function_name!r}]; "
        f"function(pathlib.Path({str(directory)!r})); "
        "sys.stdout.flush(); os._exit(0)"
    )


def _run_command(command, directory, variables):
    thread_limits = {"LP_NUM_THREADS": "0", "OMP_NUM_THREADS": "1"}
    environment = get_blender_variables() | thread_limits | variables
    result = subprocess.run(command, capture_output=True, text=True, cwd=directory, env=environment)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-4000:]
    return result
