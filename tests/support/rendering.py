"""Helpers for the tests of retargeting and rendering."""

import json
from functools import cache
from pathlib import Path

import av
import h5py
import numpy as np
from scipy.ndimage import map_coordinates

import actlets_assets
from mocap_synth.character.joints import JOINT_NAMES, compute_joint_positions
from mocap_synth.character.model import read_baked_character
from mocap_synth.motion.normalization import load_motion
from mocap_synth.retargeting.retarget import retarget_motion
from mocap_synth.spec import MotionSpec
from tests.support.reference_bvh import Recording


def get_starter_path(name):
    return actlets_assets.STARTER_MOTION_DIRECTORY / f"synthetic_{name}.bvh"


@cache
def load_bundled_character(name="woman_tall"):
    """Load a bundled character with a white texture, because only Blender decodes its own."""
    path = Path(actlets_assets.resolve_character_path(name))
    return read_baked_character(path, np.full((1, 1, 4), 255, np.uint8))


def retarget_file(path, character=None, fps=25, **settings):
    """Retarget the BVH file at `path`. `settings` are fields of MotionSpec."""
    motion = load_motion(MotionSpec(str(path), **settings), fps)
    return retarget_motion(motion, character or load_bundled_character())


def index_by_joint_name(values):
    """Split `values` (T, J, ...) into arrays (T, ...) by joint name."""
    return dict(zip(JOINT_NAMES, values.swapaxes(0, 1), strict=True))


def compute_named_joints(path, character=None, **settings):
    """Retarget the BVH file at `path`, and return the joint positions (T, 3) by name."""
    return index_by_joint_name(compute_joint_positions(retarget_file(path, character, **settings)))


def build_left_arm_raise(frame_count=30):
    """Build a standing motion with the right arm lowered, and the left arm rising to overhead."""
    recording = Recording.read(get_starter_path("wave_1"))
    recording.values = np.tile(recording.values[:1], (frame_count, 1))
    angles = np.linspace(-75, 70, frame_count)
    recording.values[:, recording.find_column("LeftArm", "Zrotation")] = angles
    recording.values[:, recording.find_column("RightArm", "Zrotation")] = 75
    return recording


def read_manifest(directory):
    return [json.loads(line) for line in (directory / "manifest.jsonl").read_text().splitlines()]


def read_clip(directory, clip_id):
    """Return a clip's tracks, passes and decoded "frames" in one dictionary."""
    stem = directory / "clips" / clip_id
    clip = dict(np.load(f"{stem}.npz"))
    with av.open(f"{stem}.mp4") as video:
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    clip["frames"] = np.array(frames)
    if Path(f"{stem}.h5").exists():
        with h5py.File(f"{stem}.h5") as passes:
            clip |= {name: values[:] for name, values in passes.items()}
    return clip


def sample_pass_at_joints(clip, name):
    """Return the values of the pass `name` at the pixel of each visible joint."""
    frames, _ = np.nonzero(clip["visible"])
    x, y = np.floor(clip["joints_2d"][clip["visible"]] + 0.5).astype(int).T
    return clip[name][frames, y, x]


def compute_reprojection_error(clip):
    """Return the maximum difference, in pixels, between joints_2d and the projected joints_3d."""
    points = np.dstack([clip["joints_3d"], np.ones(clip["visible"].shape)])
    homogeneous_pixels = np.einsum(
        "ij,tjk,tnk->tni", clip["K"], clip["world_to_camera"][:, :3], points
    )
    return np.abs(
        homogeneous_pixels[..., :2] / homogeneous_pixels[..., 2:] - clip["joints_2d"]
    ).max()


def compute_warp_errors(clip, region):
    """Return the mean absolute frame difference in `region`, with and without flow warping."""
    grey_frames, (t, y, x) = clip["frames"].mean(-1), np.nonzero(region[:-1])
    _, height, width = grey_frames.shape
    next_x, next_y = (clip["flow"][t, y, x] + np.stack([x, y], axis=1)).T
    is_inside = (next_x >= 0) & (next_x <= width - 1) & (next_y >= 0) & (next_y <= height - 1)
    warped_values = map_coordinates(grey_frames, [t + 1, next_y, next_x], order=1)
    return [
        np.abs(next_values - grey_frames[t, y, x])[is_inside].mean()
        for next_values in (warped_values, grey_frames[t + 1, y, x])
    ]
