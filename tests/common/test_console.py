import json
import os
import shutil
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actlets_common import text
from actlets_common.logging import get_logger
from tests.support.rendering import get_starter_path

CONTROL_CHARACTERS = "\x1b[2J\x07\x08\x7f\x9b\u202e\u2066"
ESCAPED_CONTROL_CHARACTERS = r"\x1b[2J\x07\x08\x7f\x9b\u202e\u2066"


def assert_controls_are_escaped(output):
    assert ESCAPED_CONTROL_CHARACTERS in output
    assert output.replace("\n", "").isprintable()


@given(st.text(st.characters(max_codepoint=0x2100) | st.characters(categories=["Cs"])))
def test_escaped_text_has_no_control_character(raw_text):
    escaped_text = text.escape_controls(raw_text)
    assert not {unicodedata.category(character) for character in escaped_text} & {
        "Cc",
        "Cs",
        "Zl",
        "Zp",
    }
    assert text.escape_controls(escaped_text) == escaped_text


def test_printable_text_is_unchanged():
    printable_text = "secoué 走る שלום می\u200cروم 👩\u200d🚀 a\xa0b C:\\new"
    assert text.escape_controls(printable_text) == printable_text


def test_log_message_is_escaped_without_the_command_line(capsys):
    get_logger("example").warning("%s\nsecond line", f"a{CONTROL_CHARACTERS}\r")
    assert capsys.readouterr().err == f"warning: a{ESCAPED_CONTROL_CHARACTERS}\\r\nsecond line\n"


def test_description_is_escaped_on_one_line(run_actlets, tmp_path):
    shutil.copy(get_starter_path("run_1"), tmp_path / "take.bvh")
    (tmp_path / "index.csv").write_text(f"id,description\ntake,a{CONTROL_CHARACTERS}b\n")
    assert_controls_are_escaped(
        run_actlets("render", "--dry-run", "--motions", tmp_path, cwd=tmp_path).stdout
    )


@pytest.mark.parametrize(
    "arguments",
    [
        ["verify", f"missing{CONTROL_CHARACTERS}"],
        ["render", "--config", "config.yaml"],
        ["verify", "dataset", f"extra{CONTROL_CHARACTERS}"],
    ],
    ids=["file name", "YAML key", "usage error"],
)
def test_error_message_is_escaped(run_actlets, tmp_path, arguments):
    (tmp_path / "config.yaml").write_text(json.dumps({CONTROL_CHARACTERS: 1}))
    assert_controls_are_escaped(run_actlets(*arguments, cwd=tmp_path).stderr)


def test_progress_bar_preserves_its_own_escape_sequences():
    script = (
        "from actlets_common import console, progress\n"
        "console.escape_standard_streams()\n"
        f"with progress.show_progress({CONTROL_CHARACTERS!r}, 1): print({CONTROL_CHARACTERS!r})"
    )
    environment = os.environ | {"TTY_COMPATIBLE": "1", "TERM": "xterm", "COLUMNS": "120"}
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, env=environment
    )
    assert result.stdout == f"{ESCAPED_CONTROL_CHARACTERS}\n"
    assert ESCAPED_CONTROL_CHARACTERS in result.stderr
    assert "\x1b[?25l" in result.stderr  # Hides the cursor.
