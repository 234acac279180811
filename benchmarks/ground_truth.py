"""The error of retargeting, and of the annotations against the pixels.

    python benchmarks/ground_truth.py MOTIONS DATASET [CHARACTER_FILE...]

Every motion is retargeted in full onto a bundled character, and compared with the tests' own
forward kinematics. Then one second of each is rendered into DATASET, on the bundled characters
and any others, and measured from the files.
"""

import argparse
import sys
from collections import defaultdict
from itertools import cycle
from pathlib import Path

import numpy as np
from scipy.ndimage import binary_erosion

import actlets_assets
from actlets_render.config.schema import RenderConfig
from actlets_render.dataset.reader import Dataset
from actlets_render.pipeline.job import render_dataset
from actlets_render.planning.selection import find_motions
from mocap_synth.character.joints import compute_joint_positions
from mocap_synth.motion.normalization import load_motion
from mocap_synth.retargeting.retarget import retarget_motion
from mocap_synth.spec import MotionSpec
from tests.support.reference_bvh import Recording, compute_excess_foot_slide, compute_limb_errors
from tests.support.rendering import (
    compute_reprojection_error,
    compute_warp_errors,
    index_by_joint_name,
    load_bundled_character,
    read_clip,
    sample_pass_at_joints,
)

FPS = 25


def measure_retargeting(motion_path: Path, character_name: str) -> dict[str, float | None]:
    """Return the errors of `motion_path` on the character, by metric; None if undefined."""
    normalized_motion = load_motion(MotionSpec(str(motion_path)), FPS)
    recording = Recording.read(motion_path)
    animation = retarget_motion(normalized_motion, load_bundled_character(character_name))
    actual_positions = index_by_joint_name(compute_joint_positions(animation))
    source_frames = np.arange(len(actual_positions["head"])) * normalized_motion.source_fps / FPS
    # A file does not declare a leading T-pose, dropout or up axis, so use the best-fitting choice.
    candidate_positions = [
        recording.compute_limb_positions(source_frames + first_frame, up_axis)
        for first_frame in range(8)
        for up_axis in "yz"
    ]
    expected_positions = min(
        candidate_positions,
        key=lambda positions: compute_limb_errors(positions, actual_positions).mean(),
    )
    foot_slide_speed = compute_excess_foot_slide(expected_positions, actual_positions, FPS)
    limb_errors = compute_limb_errors(expected_positions, actual_positions)
    return {
        "Limb direction error, degrees": limb_errors.mean(),
        "Excess slide of a stationary foot, cm/s": foot_slide_speed and 100 * foot_slide_speed,
    }


def measure_annotations(clip_arrays: dict[str, np.ndarray]) -> dict[str, float | None]:
    """Return the errors of a clip's annotations against its pixels, by metric."""
    warped_error, unwarped_error = compute_warp_errors(
        clip_arrays, binary_erosion(clip_arrays["mask"], np.ones((1, 3, 3), bool))
    )
    on_mask_fraction = sample_pass_at_joints(clip_arrays, "mask").mean()
    return {
        "Reprojection error of the 3D joints, px": compute_reprojection_error(clip_arrays),
        "Visible joints off the mask, %": 100 * (1 - on_mask_fraction),
        "Character against the next frame, grey levels": unwarped_error,
        "... after warping by the flow": warped_error,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("motions")
    parser.add_argument("dataset", type=Path)
    parser.add_argument("characters", nargs="*", type=Path)
    arguments = parser.parse_args()
    bundled_characters = list(actlets_assets.list_characters())
    config = RenderConfig(
        motions=str(Path(arguments.motions).resolve()),
        out=str(arguments.dataset),
        characters=[*bundled_characters, *(str(path.resolve()) for path in arguments.characters)],
        passes=["mask", "flow"],
        max_seconds=1,
    )
    motion_character_pairs = zip(find_motions(config).items(), cycle(bundled_characters))
    clip_metrics = [
        (label, measure_retargeting(motion_path, character_name))
        for (label, motion_path), character_name in motion_character_pairs
    ]
    if failures := render_dataset(config).failures:
        sys.exit(f"error: {len(failures)} clips failed to render into {arguments.dataset}")
    clips = Dataset.open(arguments.dataset).clips
    clip_metrics += [
        (clip.id, measure_annotations(read_clip(arguments.dataset, clip.id))) for clip in clips
    ]

    values_by_metric: dict[str, dict[str, float]] = defaultdict(dict)
    for label, metrics in clip_metrics:
        for metric, value in metrics.items():
            if value is not None:
                values_by_metric[metric][label] = value
    print("| Measure | Clips | Mean | Worst clip |\n|---|---|---|---|")
    for metric, values_by_label in values_by_metric.items():
        worst_label = max(values_by_label, key=values_by_label.__getitem__)
        mean_value = np.mean(list(values_by_label.values()))
        print(
            f"| {metric} | {len(values_by_label)} | {mean_value:.2g} | "
            f"{values_by_label[worst_label]:.2g} ({worst_label}) |"
        )


if __name__ == "__main__":
    main()
