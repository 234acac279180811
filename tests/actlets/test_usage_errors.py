"""Common usage errors are rejected with a remedy before any file is written."""

import shlex
from importlib.metadata import version

import pytest
from typer.testing import CliRunner

from actlets.cli import app
from actlets_common.errors import ActletsError


def invoke_cli(command_line):
    return CliRunner().invoke(app, shlex.split(command_line), catch_exceptions=False)


@pytest.mark.parametrize(
    ("command_line", "expected_message"),
    [
        (
            "fit clops --out my.model",
            "clops: no such directory. Specify .* <class>/<clip>",
        ),
        ("fit my.model --out clips", "my.model: no such directory"),
        ("fit a.MP4 --out my.model", "a.MP4: is not a directory"),
        ("fit clips/run --out my.model", "no class directories.* specify the parent directory"),
        ("fit one --out my.model", "at least two classes, got only 'run'"),
        ("fit clips --out a.MP4/new/my.model", "cannot be written, as a.MP4 is not a directory"),
        ("predict a.MP4 my.model", "a.MP4: is a video, but the first argument must be a model"),
        ("predict my.model a.MP4 --window 3", "--out and --window require --timeline"),
        ("view datset", "datset: no such directory. Pass the directory of a dataset"),
        ("verify a.MP4", "a.MP4: is not a directory. Pass the directory of a dataset"),
        ("release datset --out release", "datset: no such directory"),
        ("view clips", "clips: not a dataset: it contains neither dataset.json"),
        ("detect clips/run --out detections", "clips/run: the directory contains no image files"),
    ],
)
def test_usage_error_names_the_cause_and_writes_nothing(
    tmp_path, monkeypatch, command_line, expected_message
):
    monkeypatch.chdir(tmp_path)
    for relative_path in ("a.MP4", "clips/run/1.mp4", "clips/wave/1.mp4", "one/run/1.mp4"):
        (tmp_path / relative_path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / relative_path).touch()
    expected_paths = set(tmp_path.rglob("*"))
    with pytest.raises(ActletsError, match=expected_message):
        invoke_cli(command_line)
    assert set(tmp_path.rglob("*")) == expected_paths


def test_version_and_help_options_print_their_text():
    assert invoke_cli("--version").stdout == f"actlets {version('actlets')}\n"
    assert invoke_cli("-h").stdout == invoke_cli("--help").stdout
    assert "Example" in invoke_cli("fit -h").stdout
