"""The rows of speed.py. A suite has a `measure_<row>` method for each, and shares their inputs."""

from dataclasses import dataclass

from timing import Timing


@dataclass(frozen=True)
class Row:
    """One line of the table in docs/speed.md."""

    workload: str
    measurement: str
    baseline: str
    result: str
    target: str
    meets_target: bool
    peak_bytes: int = 0
    scaling: str = ""


def describe_scaling(small_timing: Timing, large_timing: Timing) -> str:
    return (
        f"{large_timing.frame_count / small_timing.frame_count:.1f}x the frames: "
        f"{large_timing.seconds / small_timing.seconds:.1f}x the time, "
        f"{large_timing.peak_bytes / small_timing.peak_bytes:.1f}x the memory"
    )
