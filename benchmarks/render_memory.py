"""The peak memory of `render`'s driver and worker, against the number and the length of clips.

    python benchmarks/render_memory.py MOTIONS MOTION.bvh

MOTIONS is a directory of at least 30 motions. MOTION.bvh is looped to the length of CMU's longest
motion, and cut to that of its shortest.
"""

import argparse
import tempfile
import time
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import psutil
from measurement import write_looped_motion

from tests.support.fault_injection import CommandProcess

SOURCE_FRAME_COUNTS = (2, 480, 22_948)
CLIP_COUNTS = (30, 300)
POLL_INTERVAL_SECONDS = 0.25


def report_peak_memory(label: str, motions_path: Path, *settings: str) -> None:
    """Print the peak memory of a render, from the high-water mark (VmHWM) that Linux records."""
    with tempfile.TemporaryDirectory() as output_directory:
        options = [argument for setting in settings for argument in ("--set", setting)]
        command_process = CommandProcess(
            "render", "--motions", motions_path, "--out", output_directory, "--workers", 1, *options
        )
        peak_mib_by_pid: dict[int, int] = {}
        while command_process.is_running():
            with suppress(psutil.NoSuchProcess, OSError, IndexError):
                for process in (command_process.process, *command_process.process.children()):
                    status_text = Path(f"/proc/{process.pid}/status").read_text()
                    peak_mib_by_pid[process.pid] = (
                        int(status_text.split("VmHWM:")[1].split()[0]) // 1024
                    )
            time.sleep(POLL_INTERVAL_SECONDS)
        summary = command_process.wait_for_success().splitlines()[-1].partition(" into ")[0]
    driver_peak_mib = peak_mib_by_pid.pop(command_process.process.pid)
    print(
        f"{label:<22} driver {driver_peak_mib} MiB, "
        f"worker {max(peak_mib_by_pid.values())} MiB. {summary}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("motions", type=Path)
    parser.add_argument("motion", type=Path)
    arguments = parser.parse_args()
    # The largest motion is in both sets, so that they differ only in clip count.
    source_paths = sorted(
        arguments.motions.rglob("[!.]*.bvh"), key=lambda path: (-path.stat().st_size, path)
    )
    with tempfile.TemporaryDirectory() as temporary_directory:
        looped_path = Path(temporary_directory, arguments.motion.name)
        for frame_count in SOURCE_FRAME_COUNTS:
            write_looped_motion(arguments.motion, frame_count, looped_path)
            report_peak_memory(f"{frame_count} source frames", looped_path)
        for clip_count in CLIP_COUNTS:
            link_directory = Path(temporary_directory, str(clip_count))
            link_directory.mkdir()
            for index, source_path in enumerate(islice(cycle(source_paths), clip_count)):
                (link_directory / f"{index}_{source_path.name}").symlink_to(source_path.absolute())
            report_peak_memory(f"{clip_count} clips", link_directory, "max_seconds=0.5")


if __name__ == "__main__":
    main()
