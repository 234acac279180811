import numpy as np

from mocap_synth.character.joints import compute_joint_positions
from mocap_synth.character.model import PARTS
from mocap_synth.character.skinning import Skin
from tests.support.rendering import build_left_arm_raise, index_by_joint_name, retarget_file


def test_twisted_wrist_preserves_its_radius(tmp_path):
    recording = build_left_arm_raise()
    recording.values[:, recording.find_column("LeftHand", "Xrotation")] = np.linspace(0, 150, 30)
    animation = retarget_file(recording.write(tmp_path / "twist.bvh"))
    character, surface = animation.character, animation.character.full_surfaces[0]
    rest_wrist = character.heads[character.body.arms[0].end]
    is_wrist = np.linalg.norm(surface.vertices - rest_wrist, axis=1) < 0.04
    is_wrist &= character.bone_parts[surface.find_dominant_bones()] >= PARTS.index("left_forearm")
    wrists = index_by_joint_name(compute_joint_positions(animation))["left_wrist"]
    frames = np.array([0, len(animation) - 1])
    initial_radii, twisted_radii = (
        np.linalg.norm(Skin(surface).compute_positions(pose).T[is_wrist] - wrist, axis=1)
        for wrist, pose in zip(wrists[frames], animation.iterate_poses(frames), strict=True)
    )
    assert (twisted_radii / initial_radii).min() > 0.95
