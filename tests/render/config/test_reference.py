import runpy
from pathlib import Path

import pytest

DOCS_DIRECTORY = Path(__file__).parents[3] / "docs"


@pytest.fixture(scope="module")
def reference_text():
    return runpy.run_path(str(DOCS_DIRECTORY / "make_figures.py"))["build_config_reference"]()


def test_reference_is_current(reference_text):
    page_text = (DOCS_DIRECTORY / "config.md").read_text()
    assert page_text.endswith(reference_text), "run: python docs/make_figures.py config"


@pytest.mark.parametrize(
    ("key", "expected_values"),
    [
        ("camera.focal_length", "10 to 600"),
        ("camera.distance", "0.5 to 200"),
        ("resolution", "16 to 4096"),
        ("mirror", "0 to 1"),
        ("max_seconds", "above 0"),
        ("takes", "1 to 1000"),
        ("overrides.NAME.fps", "1 to 10000"),
        ("passes", "`mask`, `parts`, `depth`, `normal`, `flow`"),
    ],
)
def test_reference_lists_the_allowed_values(reference_text, key, expected_values):
    (row,) = (line for line in reference_text.splitlines() if line.startswith(f"| `{key}` |"))
    assert f"| {expected_values} |" in row
