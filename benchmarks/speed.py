"""Measures every speed in docs/speed.md against its baseline, and writes that page's tables.

    python benchmarks/speed.py MOTIONS VIDEOS [--rows NAME...] [--again] [--tiny] [--keep DIR]

MOTIONS is a directory of CMU motions, and VIDEOS any part of YouTube Actions with three classes or
more. Completed rows are stored in speed.json, and are measured again only if --rows names them.
"""

import argparse
import json
import platform
import re
import shutil
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

import psutil
from measurement import call_in_blender
from speed_rows import Row, interfaces, recognition, rendering

from actlets_common.io.atomic import write_text

RESULTS_PATH = Path(__file__).with_suffix(".json")
PAGE_PATH = Path(__file__).parents[1] / "docs" / "speed.md"
BEGIN_MARKER, END_MARKER = "<!-- benchmarks/speed.py writes from here -->", "<!-- to here -->"
RENDERING_ROW_NAMES = ("render", "train", "large", "passes", "workers", "cycles", "bvh")
RECOGNITION_ROW_NAMES = ("predict", "paper", "stip", "start", "long")
ROW_NAMES = (*RENDERING_ROW_NAMES, *RECOGNITION_ROW_NAMES, "interfaces")
HEADINGS = (
    "Workload",
    "Measured",
    "Baseline",
    "Result",
    "Target",
    "Peak memory",
    "Scaling from a smaller job",
)


def describe_machine() -> str:
    cpu_info_path = Path("/proc/cpuinfo")
    cpu_info = cpu_info_path.read_text() if cpu_info_path.exists() else ""
    model_names = re.findall(r"model name\s*: (.*)", cpu_info)
    # Virtual machines omit the CPU generation from the model name.
    instruction_set = " with AVX-512" if "avx512f" in cpu_info else ""
    blender_version = call_in_blender("blender_timings", "get_blender_version")
    return (
        f"{psutil.cpu_count()} cores of "
        f"{model_names[0] if model_names else platform.processor()}{instruction_set}, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB of memory, {platform.system()}, "
        f"Python {platform.python_version()}, bpy {blender_version}, actlets {version('actlets')}"
    )


def measure_row(
    row_name: str,
    rendering_suite: rendering.RenderingSuite,
    recognition_suite: recognition.RecognitionSuite,
) -> list[list[str]]:
    """Return the cells of each table line of the row `row_name`."""
    if row_name == "interfaces":
        return list(interfaces.measure_interfaces(rendering_suite, recognition_suite))
    suite = rendering_suite if row_name in RENDERING_ROW_NAMES else recognition_suite
    return [format_cells(row) for row in getattr(suite, f"measure_{row_name}")()]


def format_cells(row: Row) -> list[str]:
    target_text = row.target if row.meets_target else f"{row.target}: missed"
    memory_text = f"{row.peak_bytes / 1e6:,.0f} MB" if row.peak_bytes else ""
    return [
        row.workload,
        row.measurement,
        row.baseline,
        f"**{row.result}**",
        target_text,
        memory_text,
        row.scaling,
    ]


def format_tables(results: dict[str, dict]) -> str:
    def format_table(headings: tuple[str, ...], row_names: tuple[str, ...]) -> list[str]:
        rows = [row for name in row_names if name in results for row in results[name]["rows"]]
        return [f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows)]

    lines = format_table(HEADINGS, ROW_NAMES[:-1])
    lines += ["", "Seconds through each interface, from a new process to the result:", ""]
    lines += format_table(interfaces.HEADINGS, ROW_NAMES[-1:])
    for machine in sorted({result["machine"] for result in results.values()}):
        row_names = [f"`{name}`" for name in results if results[name]["machine"] == machine]
        lines += ["", f"Rows {', '.join(row_names)}: measured on {machine}."]
    if missing_names := [name for name in ROW_NAMES if name not in results]:
        lines += ["", f"Not measured: {', '.join(missing_names)}."]
    return "\n".join(lines)


def save_results(results: dict[str, dict]) -> None:
    write_text(RESULTS_PATH, json.dumps(results, indent=1) + "\n")
    page_text = PAGE_PATH.read_text(encoding="utf-8")
    prefix, suffix = page_text.partition(BEGIN_MARKER)[0], page_text.partition(END_MARKER)[2]
    tables = format_tables(results)
    write_text(PAGE_PATH, f"{prefix}{BEGIN_MARKER}\n\n{tables}\n\n{END_MARKER}{suffix}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("motions", type=Path)
    parser.add_argument("videos", type=Path)
    parser.add_argument(
        "--rows", nargs="+", choices=ROW_NAMES, help="rows to measure, even if completed"
    )
    parser.add_argument("--again", action="store_true", help="discard the completed rows")
    parser.add_argument("--tiny", action="store_true", help="a smoke test that saves nothing")
    parser.add_argument(
        "--keep", type=Path, help="a new directory for the largest dataset and bank"
    )
    arguments = parser.parse_args()
    if arguments.keep and arguments.keep.exists():
        parser.error(f"--keep {arguments.keep}: already exists")
    for directory in (arguments.motions, arguments.videos):
        if not directory.is_dir():
            parser.error(f"{directory}: no such directory")
    should_resume = RESULTS_PATH.exists() and not (arguments.again or arguments.tiny)
    results = json.loads(RESULTS_PATH.read_bytes()) if should_resume else {}
    with tempfile.TemporaryDirectory() as working_directory:
        rendering_suite = rendering.RenderingSuite(
            arguments.motions.resolve(), Path(working_directory), arguments.tiny
        )
        recognition_suite = recognition.RecognitionSuite(
            arguments.videos.resolve(), Path(working_directory), arguments.tiny
        )
        for name in arguments.rows or [name for name in ROW_NAMES if name not in results]:
            start_time = time.perf_counter()
            results[name] = {
                "machine": describe_machine(),
                "rows": measure_row(name, rendering_suite, recognition_suite),
            }
            print(f"Row {name} took {time.perf_counter() - start_time:.0f} s", file=sys.stderr)
            if not arguments.tiny:
                save_results(results)
        full_output_directory = Path(working_directory, rendering.FULL_DATASET_NAME)
        if arguments.keep and full_output_directory.exists():
            shutil.move(full_output_directory, arguments.keep)
    print(format_tables(results))


if __name__ == "__main__":
    main()
