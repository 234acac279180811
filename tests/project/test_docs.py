"""Every command and example in the manual, run in the order in which a page shows them."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import actlets
import actlets_assets
from actlets.cli import app
from tests.support.dependencies import require_module
from tests.support.videos import make_oscillating_square, write_video

REPOSITORY_ROOT = Path(__file__).parents[2]
PAGE_PATHS = [REPOSITORY_ROOT / "README.md", *sorted((REPOSITORY_ROOT / "docs").glob("*.md"))]
COMMANDS = typer.main.get_command(app).commands
# These commands are only parsed. Dedicated tests run them.
PARSE_ONLY_PATTERN = re.compile(
    r"^(download|demo) "  # tests/common/downloads, tests/actlets/test_demo.py
    r"|--scheduler|--shard"  # tests/faults
    r"|--subject"  # needs CMU's data; tests/render/planning
    r"|hero\.glb"  # tests/mocap_synth/blender
    r"|cmu-varied|data/youtube"  # an hour of training; a published dataset
)
# Their Python runs inside Blender and on a cluster: see tests/mocap_synth/blender and benchmarks/.
EXTERNAL_PYTHON_PAGES = {"addon.md", "clusters.md"}
ACTION_BY_MOTION_ID = {
    "13_01": "jump",
    "13_02": "wave",
    "20_01": "kick",
    "21_01": "jacks",
    "30_01": "punch",
}
# One of these is each page's render_config.yaml, so that its renders are short.
TRAINING_CONFIG = {"resolution": [160, 120], "max_seconds": 2, "takes": 2, "views": ["front"]}
MINIMAL_CONFIG = {"resolution": [32, 24], "select": ["*1"], "max_seconds": 0.05}


def find_code_blocks(page_path, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page_path.read_text(), re.M | re.S)


def parse_shell_lines(page_path):
    text = "".join(find_code_blocks(page_path, "sh")).replace("\\\n", " ")
    return [tokens for line in text.splitlines() if (tokens := shlex.split(line, comments=True))]


def iterate_actlets_commands(page_path):
    """Yield the arguments of each line that runs actlets, through any entry point."""
    for tokens in parse_shell_lines(page_path):
        if Path(tokens[0]).name == "actlets" or tokens[0] == "scripts/run":
            yield tokens[1:]
        elif tokens[:4] == ["blender", "-b", "-P", "render/make_dataset.py"]:
            yield ["render", *tokens[5:]]


def parse_arguments(arguments):
    """Raise for an unknown command or option, or a missing argument."""
    COMMANDS[arguments[0]].make_context(arguments[0], arguments[1:])


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    """The input files that the manual's examples assume."""
    directory = tmp_path_factory.mktemp("user")
    cmu_directory = directory / "data" / "cmu"
    cmu_directory.mkdir(parents=True)
    for name, action in ACTION_BY_MOTION_ID.items():
        source_path = actlets_assets.ASSET_DIRECTORY / "motions" / f"synthetic_{action}_1.bvh"
        shutil.copy(source_path, cmu_directory / f"{name}.bvh")
    (cmu_directory / "index.csv").write_text(
        "id,description\n" + "\n".join(map(",".join, ACTION_BY_MOTION_ID.items()))
    )
    for action, direction in {"wave": (1, 0), "jump": (0, 1)}.items():
        for take_index in range(5):
            frames = make_oscillating_square(direction, take_index, count=16)
            write_video(directory / "my_clips" / action / f"{take_index}.mp4", frames)
    for seed, name in enumerate(["clip.mp4", "other.mov", "long.mp4", "walk.avi", "run.mp4"]):
        write_video(directory / name, make_oscillating_square((1, 0), 10 + seed))
    return directory


@pytest.fixture(scope="module")
def dataset_directory(input_directory, tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("rendered") / "dataset"
    result = actlets.render(
        out=output_directory, motions=input_directory / "data/cmu", **TRAINING_CONFIG
    )
    assert not result.failures
    return output_directory


def list_runnable_examples(page_path, language):
    if language == "sh":
        return [
            tokens
            for tokens in iterate_actlets_commands(page_path)
            if not PARSE_ONLY_PATTERN.search(" ".join(tokens))
        ]
    return [] if page_path.name in EXTERNAL_PYTHON_PAGES else find_code_blocks(page_path, "python")


@pytest.mark.parametrize(
    "arguments",
    [arguments for page_path in PAGE_PATHS for arguments in iterate_actlets_commands(page_path)],
    ids=" ".join,
)
def test_documented_command_parses(arguments):
    parse_arguments(arguments)


@pytest.mark.parametrize(
    ("language", "steps"),
    [
        pytest.param(language, steps, id=f"{page_path.name}-{language}")
        for page_path in PAGE_PATHS
        for language in ("sh", "python")
        if (steps := list_runnable_examples(page_path, language))
    ],
)
def test_the_examples_run(
    language, steps, input_directory, dataset_directory, run_actlets, tmp_path
):
    example_text = str(steps)
    if re.search("torch|appearance", example_text):
        require_module("transformers")
    working_directory = shutil.copytree(input_directory, tmp_path / "working_directory")
    if re.search(r"'render'|\.render\(", example_text):
        config = TRAINING_CONFIG if "train" in example_text else MINIMAL_CONFIG
        (working_directory / "render_config.yaml").write_text(json.dumps(config))
    else:
        shutil.copytree(dataset_directory, working_directory / "dataset")
    for step in steps:
        if language == "sh":
            result = run_actlets(*step, cwd=working_directory)
        else:
            (working_directory / "example.py").write_text(step)
            command = [sys.executable, "example.py"]
            result = subprocess.run(command, cwd=working_directory, capture_output=True, text=True)
        assert result.returncode == 0, f"{step}\n{result.stderr}"


@pytest.mark.parametrize(
    ("script", "tokens"),
    [
        pytest.param(token, tokens, id=" ".join(tokens))
        for page_path in PAGE_PATHS
        for tokens in parse_shell_lines(page_path)
        for token in tokens
        if re.match(r"(benchmarks|scripts|docs)/", token)
    ],
)
def test_documented_script_exists_and_defines_its_options(script, tokens):
    source_text = (REPOSITORY_ROOT / script).read_text()
    if not script.endswith(".py"):
        assert os.access(REPOSITORY_ROOT / script, os.X_OK)
    elif "parse_known_args" not in source_text:  # which forwards unknown options to a command
        options = [token for token in tokens if token.startswith("--")]
        assert [option for option in options if f'"{option}"' not in source_text] == []


@pytest.mark.parametrize(
    "page_path",
    [*PAGE_PATHS, REPOSITORY_ROOT / "CHANGELOG.md"],
    ids=lambda page_path: page_path.name,
)
def test_links_resolve(page_path):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page_path.read_text()):
        target_path = page_path.parent / name if name else page_path
        assert target_path.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target_path.read_text().lower(), re.M)
            anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
            assert anchor in anchors, f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    assert all(
        f"(docs/{page_path.name})" in PAGE_PATHS[0].read_text() for page_path in PAGE_PATHS[1:]
    )


@pytest.mark.parametrize("name", COMMANDS)
def test_each_commands_help_has_an_example_that_parses(name):
    examples = re.findall(rf"\bactlets ({name} .*)", COMMANDS[name].help.partition("Example")[2])
    assert examples
    for example in examples:
        parse_arguments(shlex.split(example))


def test_the_manual_lists_every_public_name():
    manual_text = (REPOSITORY_ROOT / "docs" / "python.md").read_text()
    assert [name for name in actlets.__all__ if f"`{name}`" not in manual_text] == []
    assert all(callable(getattr(actlets, name)) for name in dir(actlets))


def test_help_loads_no_numerical_library():
    code = "import sys, actlets.cli; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
