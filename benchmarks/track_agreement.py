"""The difference between the tracks of one config, rendered with different software.

python benchmarks/track_agreement.py DATASET OTHER_DATASET...
"""

import argparse
import sys
from pathlib import Path

import numpy as np

from actlets_render.dataset.reader import Dataset
from mocap_synth.annotation.tracks import Tracks

TRACK_UNITS = {"joints_2d": "pixels", "joints_3d": "metres", "view_angle": "degrees"}


def report_differences(reference_dataset: Dataset, actual_dataset: Dataset) -> None:
    """Print the maximum difference of each track, and the number of identical files."""
    expected_frame_counts, actual_frame_counts = (
        [(clip.id, clip.frames) for clip in dataset.clips]
        for dataset in (reference_dataset, actual_dataset)
    )
    if actual_frame_counts != expected_frame_counts:
        sys.exit(
            f"error: {actual_dataset.directory}: clip IDs or frame counts differ from those of "
            f"{reference_dataset.directory}"
        )
    clip_pairs = list(zip(reference_dataset.clips, actual_dataset.clips, strict=True))
    track_pairs = [
        (
            Tracks.to_arrays(reference_dataset.tracks(expected_clip)),
            Tracks.to_arrays(actual_dataset.tracks(actual_clip)),
        )
        for expected_clip, actual_clip in clip_pairs
    ]
    frame_count = sum(clip.frames for clip in reference_dataset.clips)
    blender_version = actual_dataset.header.blender_version
    print(f"Blender {blender_version}: {len(clip_pairs)} clips, {frame_count} frames")
    for name, unit in TRACK_UNITS.items():
        max_difference = max(
            np.abs(expected[name] - actual[name]).max() for expected, actual in track_pairs
        )
        print(f"  {name}: {max_difference:.2g} {unit}")
    is_different = np.concatenate(
        [(expected["visible"] != actual["visible"]).ravel() for expected, actual in track_pairs]
    )
    print(f"  visible: {is_different.sum()} of {is_different.size} differ")
    for suffix in ("npz", "mp4"):
        identical_count = sum(
            expected_clip.checksums[suffix] == actual_clip.checksums[suffix]
            for expected_clip, actual_clip in clip_pairs
        )
        print(f"  identical .{suffix} files: {identical_count}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dataset", type=Path)
    parser.add_argument("other_datasets", nargs="+", type=Path)
    arguments = parser.parse_args()
    reference_dataset = Dataset.open(arguments.dataset)
    for dataset_directory in arguments.other_datasets:
        report_differences(reference_dataset, Dataset.open(dataset_directory))


if __name__ == "__main__":
    main()
