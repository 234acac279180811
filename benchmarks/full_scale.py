"""Times the pipeline on all of CMU: render, verify, release, and train with `paper`.

    python benchmarks/full_scale.py MOTIONS WORKING_DIRECTORY [--clips N]

Every step runs with its defaults on the motions in MOTIONS. WORKING_DIRECTORY must not exist, and
retains all outputs.
"""

import argparse
import json
from pathlib import Path

from measurement import measure_actlets, sum_file_bytes

from actlets_render.dataset.reader import Dataset


def report_step(step_name: str, output_path: Path | None, *arguments: object) -> None:
    """Run `actlets` with `arguments`, and print its resource usage as a table row."""
    usage = measure_actlets(*arguments)
    output_size_text = f"{sum_file_bytes(output_path) / 1e6:,.1f} MB" if output_path else ""
    print(
        f"| `{step_name}` | {usage.wall_seconds / 60:.1f} | {usage.cpu_seconds / 60:.1f} | "
        f"{usage.peak_bytes / 1e6:,.0f} MB | {output_size_text} |",
        flush=True,
    )


def build_selection_option(motions_directory: Path, motion_count: int) -> str:
    """Return the `render` option that selects the first `motion_count` motions by name."""
    motion_names = sorted({path.stem for path in motions_directory.rglob("[!.]*.bvh")})
    return f"--set=select={json.dumps(motion_names[:motion_count])}"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("motions", type=Path)
    parser.add_argument("working_directory", type=Path)
    parser.add_argument("--clips", type=int, metavar="N", help="render only the first N motions")
    arguments = parser.parse_args()
    if arguments.working_directory.exists():
        parser.error(f"{arguments.working_directory}: already exists")
    dataset_directory = arguments.working_directory / "dataset"
    release_directory = arguments.working_directory / "release"
    bank_path = arguments.working_directory / "paper.bank"
    render_options = ["--motions", arguments.motions, "--out", dataset_directory]
    if arguments.clips is not None:
        if arguments.clips < 1:
            parser.error(f"--clips must be >= 1, got {arguments.clips}")
        render_options.append(build_selection_option(arguments.motions, arguments.clips))
    train_options = ["--recipe", "paper", "--out", bank_path]

    print("| Step | Minutes | CPU minutes | Peak memory | Written |\n|---|---|---|---|---|")
    report_step("render", dataset_directory, "render", *render_options)
    report_step("verify", None, "verify", dataset_directory)
    report_step(
        "release", release_directory, "release", dataset_directory, "--out", release_directory
    )
    report_step("train --recipe paper", bank_path, "train", dataset_directory, *train_options)
    clips = Dataset.open(dataset_directory).clips
    print(f"\n{len(clips):,} clips, {sum(clip.frames for clip in clips):,} frames")


if __name__ == "__main__":
    main()
