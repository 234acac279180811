import os
import subprocess
from importlib.metadata import version
from pathlib import Path

import yaml

REPOSITORY_ROOT = Path(__file__).parents[2]


def test_check_tag_accepts_only_the_package_version():
    def check_tag(tag):
        return subprocess.run(
            [REPOSITORY_ROOT / "scripts" / "check-tag", tag], capture_output=True, text=True
        )

    assert check_tag(f"v{version('actlets')}").returncode == 0
    mismatch_result = check_tag("v99.0.0")
    assert (
        mismatch_result.returncode == 1 and "pyproject.toml has version" in mismatch_result.stderr
    )


def test_the_workflow_builds_with_scripts_that_exist():
    workflow = yaml.safe_load(
        (REPOSITORY_ROOT / ".github" / "workflows" / "release.yml").read_bytes()
    )
    commands = [step["run"].split()[0] for step in workflow["jobs"]["release"]["steps"][2:-1]]
    expected_commands = {f"scripts/build-{name}" for name in ("wheel", "addon", "release")}
    assert expected_commands <= set(commands)
    assert all(os.access(REPOSITORY_ROOT / command, os.X_OK) for command in commands)
