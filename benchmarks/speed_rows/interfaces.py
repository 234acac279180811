"""Each feature on a small and a large input, through each interface that users call."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from measurement import measure_command

from tests.support.fault_injection import build_command

from .recognition import CLASS_COUNT, FPS, RecognitionSuite
from .rendering import RenderingSuite

HEADINGS = ("Feature", "Small / large input", "Command", "Python", "`blender -b -P`")
_BLENDER_SCRIPT_PATH = Path(__file__).parents[2] / "render" / "make_dataset.py"
# Like a command, the program exits with status 1 if an input was skipped.
_PROGRAM_TEMPLATE = """import sys, actlets
result = actlets.{}
sys.exit(any(getattr(result, name, None) for name in ("failures", "problems")))"""


@dataclass(frozen=True)
class _Feature:
    """In the templates, `{0}` is the input path and `{1}` a new output path."""

    name: str
    input_description: str
    input_paths: tuple[Path, Path]
    command_template: str
    call_template: str

    def time_interface(self, interface: str, working_directory: Path) -> str:
        """Return the table cell with the wall seconds for each of `input_paths`."""
        wall_seconds = []
        for input_path in self.input_paths:
            with tempfile.TemporaryDirectory(dir=working_directory) as directory:
                command = self._build_command(interface, input_path, Path(directory, "out"))
                wall_seconds.append(measure_command(command).wall_seconds)
        return " / ".join(f"{seconds:.1f}" for seconds in wall_seconds)

    def _build_command(self, interface: str, *paths: Path) -> list[str]:
        arguments = [argument.format(*paths) for argument in self.command_template.split()]
        if interface == "command":
            return build_command(*arguments)
        if interface == "blender":
            return ["blender", "-b", "-P", str(_BLENDER_SCRIPT_PATH), "--", *arguments[1:]]
        call = self.call_template.format("sys.argv[1]", "sys.argv[2]")
        return [sys.executable, "-c", _PROGRAM_TEMPLATE.format(call), *map(str, paths)]


def measure_interfaces(
    rendering_suite: RenderingSuite, recognition_suite: RecognitionSuite
) -> Iterator[list[str]]:
    for feature in _iterate_features(rendering_suite, recognition_suite):
        cells = [
            feature.time_interface(interface, rendering_suite.working_directory)
            for interface in ("command", "python")
        ]
        blender_cell = ""
        if feature.name == "render" and shutil.which("blender"):
            blender_version = subprocess.check_output(["blender", "--version"], text=True).split()[
                1
            ]
            cell = feature.time_interface("blender", rendering_suite.working_directory)
            blender_cell = f"{cell}, with Blender {blender_version}"
        yield [f"`{feature.name}`", feature.input_description, *cells, blender_cell]


def _iterate_features(
    rendering_suite: RenderingSuite, recognition_suite: RecognitionSuite
) -> Iterator[_Feature]:
    single_motion_directory, sampled_motions_directory, all_motions_directory = map(
        rendering_suite.copy_motions,
        (
            rendering_suite.median_paths[:1],
            rendering_suite.sampled_paths,
            rendering_suite.all_paths,
        ),
    )
    sampled_motion_count, motion_count = (
        len(rendering_suite.sampled_paths),
        len(rendering_suite.all_paths),
    )
    command_template = "render --motions {0} --out {1}"
    call_template = "render(motions={0}, out={1})"
    yield _Feature(
        "render",
        f"1 / {sampled_motion_count} motions",
        (single_motion_directory, sampled_motions_directory),
        command_template,
        call_template,
    )
    input_description = f"{sampled_motion_count} / {motion_count} motions"
    yield _Feature(
        "render --dry-run",
        input_description,
        (sampled_motions_directory, all_motions_directory),
        f"{command_template} --dry-run",
        f"plan_{call_template}",
    )

    dataset_inputs = (
        f"{sampled_motion_count} / {motion_count} clips",
        (rendering_suite.sampled_dataset.directory, rendering_suite.full_dataset.directory),
    )
    yield _Feature("verify", *dataset_inputs, "verify {0}", "verify({0})")
    for name in ("release", "view"):
        yield _Feature(name, *dataset_inputs, name + " {0} --out {1}", name + "({0}, {1})")

    min_clip_count, max_clip_count = (2, 3) if recognition_suite.is_smoke_test else (2, 10)
    class_inputs = (
        f"{CLASS_COUNT * min_clip_count} / {CLASS_COUNT * max_clip_count} clips",
        (
            recognition_suite.copy_classes(min_clip_count),
            recognition_suite.copy_classes(max_clip_count),
        ),
    )
    yield _Feature(
        "fit", *class_inputs, "fit {0} --no-cache --out {1}", "fit({0}, {1}, cache=False)"
    )

    frame_counts = (100, 100) if recognition_suite.is_smoke_test else (100, 1000)
    short_video_path, long_video_path = (
        recognition_suite.write_looped_video((320, 240), frame_count)
        for frame_count in frame_counts
    )
    video_inputs = (
        " / ".join(f"{frame_count // FPS}" for frame_count in frame_counts) + " s",
        (short_video_path, long_video_path),
    )
    model_path = recognition_suite.model_path
    yield _Feature(
        "predict",
        *video_inputs,
        f"predict {model_path} {{0}}",
        f"predict({str(model_path)!r}, [{{0}}])",
    )
    yield _Feature("detect", *video_inputs, "detect {0} --out {1}", "detect({0}, {1})")
    call_template = "write_stips({1}, [('clip', actlets.extract_video_stips({0}))])"
    yield _Feature("stip", *video_inputs, "stip {0} --out {1}", call_template)
