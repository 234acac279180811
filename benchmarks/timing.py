"""Timing primitives. They need only the standard library, so they also run in Blender's Python."""

import resource
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import mean


@dataclass(frozen=True)
class Timing:
    frame_count: int
    seconds: float
    peak_bytes: int = 0

    @property
    def frames_per_second(self) -> float:
        return self.frame_count / self.seconds


def average_timings(timings: Sequence[Timing]) -> Timing:
    """Return the mean time and the maximum memory of repeated runs of one job."""
    return Timing(
        timings[0].frame_count,
        mean(timing.seconds for timing in timings),
        max(timing.peak_bytes for timing in timings),
    )


def run_interleaved(jobs: Sequence[Callable[[], Timing]], round_count: int) -> list[Timing]:
    """Return each job's mean timing. The order reverses each round, which cancels linear drift."""
    timings: list[list[Timing]] = [[] for _ in jobs]
    for round_index in range(round_count):
        pairs = list(zip(jobs, timings, strict=True))
        for job, job_timings in reversed(pairs) if round_index % 2 else pairs:
            job_timings.append(job())
    return list(map(average_timings, timings))


def measure_cpu_seconds(function: Callable[[], object]) -> float:
    start_time = time.process_time()
    function()
    return time.process_time() - start_time


def get_peak_bytes() -> int:
    """Return the peak resident set size of this process, in bytes."""
    max_rss = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return max_rss if sys.platform == "darwin" else max_rss * 1024
