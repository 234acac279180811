import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from actlets_common.io.cache import get_cache_directory

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data_directory():
    """The directory of real motions, characters and videos. Tests that use it are opt-in."""
    directory = os.environ.get("ACTLETS_TEST_DATA")
    if not directory:
        pytest.skip("set ACTLETS_TEST_DATA to the directory of real data")
    return Path(directory)


@pytest.fixture(scope="session", autouse=True)
def isolate_cache_directory(tmp_path_factory):
    """Use an empty cache directory that shares only the Blender environment with the user's."""
    blender_directory = get_cache_directory().absolute() / "blender"
    blender_directory.mkdir(parents=True, exist_ok=True)
    cache_directory = tmp_path_factory.mktemp("cache")
    (cache_directory / "blender").symlink_to(blender_directory)
    os.environ["ACTLETS_CACHE"] = str(cache_directory)


@pytest.fixture(scope="session")
def run_actlets():
    """A function that runs `actlets` in a subprocess, and asserts that it prints no traceback."""

    def run_command(*arguments, **options):
        command = [sys.executable, "-m", "actlets", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, **options)
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run_command
