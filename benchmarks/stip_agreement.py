"""The agreement of the interest points with STIP 2.0's.

    python benchmarks/stip_agreement.py SAMPLES

SAMPLES contains walk-simple.avi, walk-complex.avi and walk-samples-stip.txt from STIP 2.0's `data`
directory.
"""

import argparse
from pathlib import Path

import numpy as np

from actlets_common.video.source import Video
from actlets_recognition.stip import extract_stips
from tests.support.stip_reference import (
    HOF_COLUMNS,
    HOG_COLUMNS,
    compute_row_correlations,
    match_points,
    read_reference_points,
    to_point_rows,
)

EXCERPT_FRAME_COUNT = 22
FIRST_EXCERPT_FRAME = 9
# A point row starts with y, x, t, sigma2 and tau2.
COORDINATE_COLUMNS, FRAME_COLUMN, TEMPORAL_SCALE_COLUMN = slice(0, 3), 2, 4
MAX_TEMPORAL_SCALE = 4


def report_agreement(name: str, frames: list[np.ndarray], reference_points: np.ndarray) -> None:
    """Print the recall, precision and descriptor correlations against `reference_points`."""
    actual_points = to_point_rows(extract_stips(frames))
    match_indices = match_points(reference_points, actual_points)
    is_recalled = match_indices >= 0
    is_confirmed = match_points(actual_points, reference_points) >= 0
    matched_actual_points = actual_points[match_indices[is_recalled]]
    matched_reference_points = reference_points[is_recalled]
    is_equal = matched_actual_points == matched_reference_points
    exact_fraction = is_equal[:, COORDINATE_COLUMNS].all(axis=1).sum() / len(reference_points)
    print(f"{name}: {len(reference_points)} reference points, {len(actual_points)} detected")
    print(f"  recall: {is_recalled.mean():.1%} ({exact_fraction:.1%} at the same pixel)")
    print(f"  precision: {is_confirmed.mean():.1%}")
    for descriptor_name, columns in (("HOG", HOG_COLUMNS), ("HOF", HOF_COLUMNS)):
        actual_descriptors = matched_actual_points[:, columns]
        reference_descriptors = matched_reference_points[:, columns]
        correlations = compute_row_correlations(actual_descriptors, reference_descriptors)
        unmatched_correlations = compute_row_correlations(
            actual_descriptors, np.roll(reference_descriptors, len(actual_descriptors) // 2, axis=0)
        )
        print(
            f"  {descriptor_name} correlation: mean {correlations.mean():.3f}, "
            f"5th percentile {np.percentile(correlations, 5):.3f} "
            f"(unmatched pairs {unmatched_correlations.mean():.3f})"
        )


def report_excerpt_precision(frames: list[np.ndarray], reference_points: np.ndarray) -> None:
    """Detect points in excerpts of the frame range that STIP searched at both temporal scales."""
    has_max_scale = reference_points[:, TEMPORAL_SCALE_COLUMN] == MAX_TEMPORAL_SCALE
    last_frame = int(reference_points[has_max_scale, FRAME_COLUMN].max())
    start_frames = range(
        FIRST_EXCERPT_FRAME, last_frame - EXCERPT_FRAME_COUNT + 2, EXCERPT_FRAME_COUNT
    )
    is_confirmed: list[bool] = []
    for start_frame in start_frames:
        excerpt_frames = frames[start_frame : start_frame + EXCERPT_FRAME_COUNT]
        actual_points = to_point_rows(extract_stips(excerpt_frames))
        actual_points[:, FRAME_COLUMN] += start_frame
        is_confirmed.extend(match_points(actual_points, reference_points) >= 0)
    print(
        f"  {len(start_frames)} excerpts of {EXCERPT_FRAME_COUNT} frames: "
        f"{len(is_confirmed)} points, precision {np.mean(is_confirmed):.1%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("samples", type=Path)
    samples_directory = parser.parse_args().samples
    points_by_video = read_reference_points(samples_directory / "walk-samples-stip.txt")
    for name, reference_points in points_by_video.items():
        frames = list(Video(samples_directory / f"{name}.avi").frames())
        report_agreement(name, frames, reference_points)
        report_excerpt_precision(frames, reference_points)


if __name__ == "__main__":
    main()
