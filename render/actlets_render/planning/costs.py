"""Estimates of render time and disk usage. benchmarks/dry_run_estimates.py checks the constants."""

from dataclasses import dataclass

from .plan import PlannedClip


@dataclass(frozen=True)
class Cost:
    """CPU time on one core of an AMD EPYC without a GPU, and output size."""

    cpu_seconds: float
    output_bytes: float


WORKER_STARTUP_SECONDS = {"raster": 3, "cycles": 4, "eevee": 40}
_CLIP_COST = Cost(0.15, 15e3)
_BLEND_FILE_COST = Cost(0.7, 2.7e6)
_MOTION_BYTE_COST = Cost(1e-8, 0)
_FRAME_COST = Cost(0.0015, 820)  # posing and tracks, independent of the resolution

# The remaining constants are per frame at these reference settings.
_REFERENCE_PIXEL_COUNT = 320 * 240
_REFERENCE_SAMPLE_COUNT = 16
_REFERENCE_COMPRESSION = 18
_REFERENCE_FPS = 25
_ENGINE_CPU_SECONDS = {"raster": 0.006, "cycles": 2.4, "eevee": 5.0}
_RASTER_MOTION_BLUR_FACTOR = 7
_VIDEO_BYTES = 2250
_PASS_OVERHEAD_COST = Cost(0.0025, 0)
_PASS_COSTS = {
    "mask": Cost(0.0005, 1.2e3),
    "parts": Cost(0.0005, 1.7e3),
    "depth": Cost(0.001, 25e3),
    "normal": Cost(0.0015, 76e3),
    "flow": Cost(0.002, 220e3),
}


def estimate_clip_cost(
    clip: PlannedClip, frame_count: int, motion_bytes: int, save_blend: bool
) -> Cost:
    """Estimate the cost of `frame_count` video frames from a motion file of `motion_bytes`."""
    spec = clip.spec
    relative_area = spec.width * spec.height / _REFERENCE_PIXEL_COUNT
    if spec.engine == "raster":
        time_factor = _RASTER_MOTION_BLUR_FACTOR if spec.shutter else 1.0
    else:
        time_factor = spec.samples / _REFERENCE_SAMPLE_COUNT
    render_cpu_seconds = _ENGINE_CPU_SECONDS[spec.engine] * time_factor * relative_area
    # Adding 5 to the rate factor halves the size. Higher resolutions and rates compress better.
    quality_factor = 2 ** ((_REFERENCE_COMPRESSION - clip.compression) / 5)
    video_bytes = (
        _VIDEO_BYTES * quality_factor * relative_area**0.8 * (_REFERENCE_FPS / spec.fps) ** 0.6
    )
    terms = [
        (1, _CLIP_COST),
        (save_blend, _BLEND_FILE_COST),
        (motion_bytes, _MOTION_BYTE_COST),
        (frame_count, _FRAME_COST),
        (frame_count, Cost(render_cpu_seconds, video_bytes)),
        (frame_count * relative_area * bool(spec.passes), _PASS_OVERHEAD_COST),
        *((frame_count * relative_area, _PASS_COSTS[name]) for name in spec.passes),
    ]
    return Cost(
        sum(quantity * cost.cpu_seconds for quantity, cost in terms),
        sum(quantity * cost.output_bytes for quantity, cost in terms),
    )
