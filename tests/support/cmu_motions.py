"""Stand-ins for CMU's files: a starter motion with a trial's bone lengths and root angles."""

import json
from functools import cache

import numpy as np

import actlets_assets
from tests.support.reference_bvh import Recording

STARTER_PATH = actlets_assets.STARTER_MOTION_DIRECTORY / "synthetic_wave_1.bvh"
SIGNATURE_FRAME_INDICES = [2, 5, 9, 15]
DEFAULT_FRAME_COUNT = 30  # at 30 fps, for a trial that has no signature


@cache
def read_table():
    return json.loads((actlets_assets.ASSET_DIRECTORY / "cmu" / "trials.json").read_bytes())


def build_cmu_trial(trial, *, frame_step=None, has_subject_skeleton=True):
    """Build `trial` with a 120 fps header, and `frame_step` frames per 1/30 s (default: CMU's)."""
    trials = read_table()["trials"]
    entry = trials[trials[trial].get("copy_of", trial)]
    frame_step = frame_step or entry["fps"] // 30
    recording = Recording.read(STARTER_PATH)
    if has_subject_skeleton:
        bones = [joint for joint in recording.joints[1:] if joint.name and joint.offset.any()]
        lengths = read_table()["skeletons"][str(int(trial.split("_")[0]))]
        for joint, length in zip(bones, lengths, strict=True):
            joint.offset *= 7.5 * length / np.linalg.norm(joint.offset)
    frames = np.arange(entry.get("frames", DEFAULT_FRAME_COUNT) * frame_step)
    values = recording.values[np.minimum(frames + 1, len(recording.values) - 1)]
    if "angles" in entry:
        for axis, angles in enumerate(np.reshape(entry["angles"], (-1, 3)).T / 10):
            continuous_angles = np.unwrap(angles, period=360)
            values[:, 3 + axis] = np.interp(
                frames / frame_step, SIGNATURE_FRAME_INDICES, continuous_angles
            )
    return Recording(recording.joints, np.vstack([values[:1], values]), 1 / 120)


def write_cmu_trial(path, trial, **options):
    """Write the result of `build_cmu_trial` to `path`, creating its directory."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return build_cmu_trial(trial, **options).write(path)
