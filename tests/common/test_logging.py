import subprocess
import sys

import pytest

from actlets_common.logging import get_logger


def test_messages_have_level_prefixes_and_no_markup_or_wrapping(capsys):
    logger = get_logger("actlets_render.example")
    file_name = "[bold]:smile: " * 20 + "100%.bvh"
    logger.debug("hidden")
    logger.info("%s", file_name)
    logger.warning("first")
    logger.error("second")
    assert capsys.readouterr() == ("", f"{file_name}\nwarning: first\nerror: second\n")


@pytest.mark.parametrize("is_configured_first", [True, False])
@pytest.mark.parametrize(
    ("configuration", "expected_stdout"),
    [("setLevel(logging.ERROR)", ""), ("handlers = [logging.StreamHandler(sys.stdout)]", "text\n")],
)
def test_application_can_silence_or_redirect_messages(
    is_configured_first, configuration, expected_stdout
):
    statements = ["logger = get_logger('example')", f"logging.getLogger('actlets').{configuration}"]
    if is_configured_first:
        statements.reverse()
    imports = ["import logging, sys", "from actlets_common.logging import get_logger"]
    script = "\n".join([*imports, *statements, "logger.info('text')"])
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == (expected_stdout, "")
