"""Shared by the benchmarks: a command's resource usage, the recognition baseline, and inputs."""

import contextlib
import json
import subprocess
import sys
import time
from dataclasses import dataclass
from itertools import cycle, islice, pairwise
from pathlib import Path
from typing import Any

import cv2
import psutil
from timing import Timing, measure_cpu_seconds

from actlets_common.video.source import Video
from actlets_render.pipeline.blender.command import build_blender_command, get_blender_variables
from tests.support.fault_injection import build_command

SAMPLE_INTERVAL_SECONDS = 0.2
BASELINE_PAIR_COUNT = 12
_RESULT_PREFIX = "result: "


@dataclass(frozen=True)
class ResourceUsage:
    wall_seconds: float
    cpu_seconds: float
    peak_bytes: int  # total resident set size of the command and its descendants

    def to_timing(self, frame_count: int) -> Timing:
        return Timing(frame_count, self.wall_seconds, self.peak_bytes)


def measure_command(command: list[str]) -> ResourceUsage:
    """Run `command` and return its resource usage. Exit if it fails."""
    # CPU time is sampled, because the kernel's total omits workers that are never waited for.
    start_time, peak_bytes, cpu_seconds_by_pid = time.perf_counter(), 0, dict[int, float]()
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                process_tree = [process, *process.children(recursive=True)]
                peak_bytes = max(
                    peak_bytes, sum(member.memory_info().rss for member in process_tree)
                )
                cpu_seconds_by_pid |= {
                    member.pid: sum(member.cpu_times()[:2]) for member in process_tree
                }
            with contextlib.suppress(psutil.TimeoutExpired):
                process.wait(SAMPLE_INTERVAL_SECONDS)
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed with exit status {process.returncode}")
    return ResourceUsage(
        time.perf_counter() - start_time, sum(cpu_seconds_by_pid.values()), peak_bytes
    )


def measure_actlets(*arguments: object) -> ResourceUsage:
    return measure_command(build_command(*arguments))


def sum_file_bytes(path: Path) -> int:
    """Return the size in bytes of the file `path`, or of all files below the directory `path`."""
    paths = [path] if path.is_file() else path.rglob("*")
    return sum(file_path.stat().st_size for file_path in paths if file_path.is_file())


def call_in_blender(module_name: str, function_name: str, *arguments: object) -> Any:
    """Call a benchmark function in a new bpy process. Its arguments and result are JSON values."""
    code = (
        f"import json, os, sys; sys.path.append({str(Path(__file__).parent)!r}); "
        f"import {module_name}; "
        f"result = {module_name}.{function_name}(*json.loads(sys.stdin.read())); "
        f"print('\\n' + {_RESULT_PREFIX!r} + json.dumps(result), flush=True); os._exit(0)"
    )
    output = subprocess.check_output(
        build_blender_command(code),
        input=json.dumps(arguments, default=str),
        env=get_blender_variables() | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        text=True,
    )
    return json.loads(output.rpartition(_RESULT_PREFIX)[2].partition("\n")[0])


def measure_farneback_seconds(video_path: Path) -> float:
    """Return the recognition baseline: CPU seconds per frame of 320x240 flow, on one thread."""
    cv2.setNumThreads(1)
    frames = islice(Video(video_path).frames(), BASELINE_PAIR_COUNT + 1)
    frame_pairs = list(pairwise(cv2.resize(frame, (320, 240)) for frame in frames))

    def compute_flow() -> None:
        for previous_frame, current_frame in frame_pairs:
            cv2.calcOpticalFlowFarneback(
                previous_frame, current_frame, None, 0.5, 3, 15, 3, 5, 1.2, 0
            )

    return measure_cpu_seconds(compute_flow) / len(frame_pairs)


def write_looped_motion(source_path: Path, frame_count: int, target_path: Path) -> Path:
    """Write a CMU motion, played forwards and backwards, with `frame_count` frames."""
    header, _, motion_text = source_path.read_text(encoding="utf-8").strip().partition("Frames:")
    _, frame_time_line, t_pose_line, *frame_lines = motion_text.splitlines()
    lines = [
        frame_time_line,
        t_pose_line,
        *islice(cycle(frame_lines + frame_lines[::-1]), frame_count - 1),
    ]
    target_path.write_text("\n".join([f"{header}Frames: {frame_count}", *lines]), encoding="utf-8")
    return target_path
