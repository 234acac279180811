"""Creation of the bpy environment. A lock file with no packages keeps most cases fast."""

import os
import signal
import subprocess
import sys
import time

import pytest

from actlets_common.errors import EngineError
from actlets_render.pipeline.blender import environment
from actlets_render.pipeline.blender.command import build_blender_command, get_blender_variables
from tests.support.fault_injection import wait_until

# Pauses between `uv venv` and `uv pip sync` for as long as the file argv[2] exists.
CREATE_SCRIPT = """
import pathlib, sys, time
from actlets_render.pipeline.blender import environment as module
module.REQUIREMENTS_PATH, pause_path = map(pathlib.Path, sys.argv[1:])
run_uv = module._run_uv
def run_uv_after_pause(arguments, *other_arguments):
    while arguments[0] == "pip" and pause_path.exists():
        time.sleep(0.02)
    run_uv(arguments, *other_arguments)
module._run_uv = run_uv_after_pause
print(module.ensure_blender_environment())
"""


@pytest.fixture
def environments_directory(tmp_path, monkeypatch):
    (tmp_path / "requirements.txt").write_text("# no packages\n")
    monkeypatch.setattr(environment, "REQUIREMENTS_PATH", tmp_path / "requirements.txt")
    monkeypatch.setenv("ACTLETS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "blender"


def start_creation(pause_path):
    command = [sys.executable, "-c", CREATE_SCRIPT, environment.REQUIREMENTS_PATH, pause_path]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def list_subdirectories(directory):
    return [path for path in directory.iterdir() if path.is_dir()]


def read_python_version(interpreter_path):
    return subprocess.check_output([interpreter_path, "--version"], text=True).split()[1]


def test_killed_creation_leaves_no_environment_and_the_next_run_completes_it(
    environments_directory, tmp_path
):
    (pause_path := tmp_path / "pause").touch()
    with start_creation(pause_path) as process:
        wait_until(lambda: any(environments_directory.glob("*/environment/bin/python")))
        process.send_signal(signal.SIGKILL)
    assert not any(environments_directory.glob("*/bin/python"))
    interpreter_path = environment.ensure_blender_environment()
    assert read_python_version(interpreter_path).startswith("3.13.")
    assert list_subdirectories(environments_directory) == [interpreter_path.parents[1]]


def test_concurrent_runs_create_the_environment_once(environments_directory, tmp_path):
    (pause_path := tmp_path / "pause").touch()
    processes = [start_creation(pause_path) for _ in range(2)]
    wait_until(lambda: any(environments_directory.glob("*/environment/bin/python")))
    time.sleep(1)  # lets the other process reach the lock
    pause_path.unlink()
    stdouts, stderrs = zip(*(process.communicate() for process in processes), strict=True)
    assert [process.returncode for process in processes] == [0, 0]
    assert stdouts[0] == stdouts[1]
    assert "".join(stderrs).count("Installing") == 1
    assert read_python_version(stdouts[0].strip()).startswith("3.13.")


def test_environment_is_rebuilt_if_its_base_interpreter_is_missing(environments_directory):
    interpreter_path = environment.ensure_blender_environment()
    interpreter_path.unlink()
    interpreter_path.symlink_to(environments_directory / "uninstalled")
    assert read_python_version(environment.ensure_blender_environment()).startswith("3.13.")


def test_missing_python_is_an_error_that_names_the_blender_option(
    environments_directory, monkeypatch
):
    monkeypatch.setattr(environment, "PYTHON_VERSION", "3.99")
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    with pytest.raises(EngineError, match=r"(?s)needs Python 3\.99.*--blender PATH"):
        environment.ensure_blender_environment()
    assert list_subdirectories(environments_directory) == []


def test_blender_can_import_the_addon_but_not_the_site_packages_of_the_host(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    code = (
        "from importlib.util import find_spec; "
        "print(*(bool(find_spec(name)) for name in ('mocap_synth', 'bpy', 'yaml', "
        "'actlets_render')))"
    )
    output = subprocess.check_output(build_blender_command(code), env=get_blender_variables())
    assert output.split() == [b"True", b"True", b"False", b"False"]
