"""Compares the estimates of `render --dry-run` with the measured cost, on one worker.

python benchmarks/dry_run_estimates.py MOTIONS "KEY=VALUE; KEY=VALUE"...

Each argument after the first is one job's settings.
"""

import argparse
import tempfile
from pathlib import Path

from measurement import measure_actlets, sum_file_bytes

from actlets_render.config.loading import load_config
from actlets_render.dataset.reader import Dataset
from actlets_render.pipeline.dry_run import estimate_render


def compare_estimate(settings: list[str], output_directory: Path) -> list[str]:
    """Render with `settings`, and return the table cells of the estimated and the actual cost."""
    settings = [*settings, f"out={output_directory}"]
    estimate = estimate_render(load_config(None, settings), workers=1)
    usage = measure_actlets("render", "--workers=1", *(f"--set={setting}" for setting in settings))
    estimated_frame_count = sum(clip.frame_count for clip in estimate.clips)
    actual_frame_count = sum(clip.frames for clip in Dataset.open(output_directory).clips)
    return [
        str(len(estimate.clips)),
        f"{estimated_frame_count} / {actual_frame_count}",
        f"{estimate.seconds:.1f} / {usage.cpu_seconds:.1f}",
        f"{estimate.bytes / 1e6:.2f} / {sum_file_bytes(output_directory) / 1e6:.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("motions", type=Path)
    parser.add_argument("jobs", nargs="+", metavar="SETTINGS")
    arguments = parser.parse_args()
    print("| Settings | Clips | Frames, estimated / actual | CPU seconds | MB |")
    print("|---" * 5 + "|")
    for job_settings in arguments.jobs:
        settings = [f"motions={arguments.motions}", *map(str.strip, job_settings.split(";"))]
        with tempfile.TemporaryDirectory() as temporary_directory:
            cells = compare_estimate(settings, Path(temporary_directory, "dataset"))
        print(f"| `{job_settings}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
