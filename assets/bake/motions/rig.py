"""A control rig on the CMU skeleton, and its export as BVH.

The pelvis and feet have positions in metres; other joints have angles in degrees. X is the body's
left, Y is up and Z is forward. On either side, `lateral` and `abduction` point outwards.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

FPS = 60
METRES_PER_UNIT = 0.056444
LEFT, RIGHT = 1, -1
SIDES = {LEFT: "Left", RIGHT: "Right"}
BALL_HEIGHT = 0.04
HEEL_OFFSET = np.array([0, -BALL_HEIGHT, -0.17])  # From the ball of the foot.

Curve = float | np.ndarray  # A constant, or a value for each frame.
Offset = tuple[float, float, float]


def _build_skeleton() -> dict[str, tuple[str, Offset]]:
    """Return each joint's parent and offset in CMU units, in the file's order."""
    joints: dict[str, tuple[str, Offset]] = {"Hips": ("", (0, 0, 0))}

    def add_chain(parent: str, *chain_joints: tuple[str, Offset]) -> None:
        for name, offset in chain_joints:
            joints[name] = (parent, offset)
            parent = name

    for x_sign, side_name in SIDES.items():
        add_chain(
            "Hips",
            (f"{side_name[0]}HipJoint", (0, 0, 0)),
            (f"{side_name}UpLeg", (1.6 * x_sign, -1.8, 0.6)),
            (f"{side_name}Leg", (2.55 * x_sign, -7, 0)),
            (f"{side_name}Foot", (2.55 * x_sign, -7, 0)),
            (f"{side_name}ToeBase", (0.22 * x_sign, -0.6, 2.2)),
            (f"{side_name}ToeEnd", (0, 0, 1.1)),
        )
    add_chain(
        "Hips",
        ("LowerBack", (0, 0, 0)),
        ("Spine", (0, 2.1, -0.1)),
        ("Spine1", (0, 2.1, 0)),
        ("Neck", (0, 0, 0)),
        ("Neck1", (0, 1.6, 0.2)),
        ("Head", (0, 1.6, -0.1)),
        ("HeadEnd", (0, 1.7, -0.1)),
    )
    for x_sign, side_name in SIDES.items():
        add_chain(
            "Spine1",
            (f"{side_name}Shoulder", (0, 0, 0)),
            (f"{side_name}Arm", (3.3 * x_sign, 1.1, -0.2)),
            (f"{side_name}ForeArm", (5 * x_sign, 0, 0)),
            (f"{side_name}Hand", (3.6 * x_sign, 0, 0)),
            (f"{side_name}FingerBase", (0, 0, 0)),
            (f"{side_name}HandIndex1", (0.7 * x_sign, 0, 0)),
            (f"{side_name}IndexEnd", (0.6 * x_sign, 0, 0)),
        )
        add_chain(
            f"{side_name}Hand",
            (f"{side_name[0]}Thumb", (0, 0, 0)),
            (f"{side_name}ThumbEnd", (0.6 * x_sign, 0, 0.6)),
        )
    return joints


SKELETON = _build_skeleton()
JOINT_NAMES = [name for name in SKELETON if not name.endswith("End")]
NEUTRAL_NECK_PITCHES = {"Neck": -16, "Neck1": 21, "Head": 11}
T_POSE = {
    "LeftUpLeg": (-21, 0, 0),
    "RightUpLeg": (21, 0, 0),
    "LeftArm": (-8, 0, 0),
    "RightArm": (8, 0, 0),
} | {name: (0, 0, pitch) for name, pitch in NEUTRAL_NECK_PITCHES.items()}
# At rest, CMU's legs are splayed and its elbows bend between forward and up.
LEG_SPLAY_DEGREES = np.degrees(np.arctan2(2.55, 7))
ELBOW_TILT_DEGREES = 30


def get_offset(joint: str) -> np.ndarray:
    """Return the (3,) offset of `joint` from its parent, in metres."""
    return METRES_PER_UNIT * np.array(SKELETON[joint][1])


LEG_BONE_LENGTH = float(np.linalg.norm(get_offset("LeftLeg")))  # Thigh and shin are equally long.
MAX_LEG_LENGTH = 0.997 * 2 * LEG_BONE_LENGTH  # Prevents full knee extension.


@dataclass
class Foot:
    """The position of the ball of a flat foot. Negative `pitch` pivots on the heel instead."""

    lateral: Curve = 0.11
    lift: Curve = 0
    forward: Curve = 0.12
    pitch: Curve = 0
    toe_out: Curve = 8


@dataclass
class Arm:
    """Angles from hanging straight down beside the chest."""

    forward: Curve = 0
    abduction: Curve = 8
    twist: Curve = -12  # Outwards, about the upper arm.
    elbow: Curve = 16
    palm: Curve = 0  # 0 has the thumb towards the biceps; 90 has the palm away from it.
    wrist: Curve = 5


@dataclass
class Orientation:
    """Euler angles. Positive `pitch` is forward, `yaw` to the left and `roll` to the right."""

    pitch: Curve = 0
    yaw: Curve = 0
    roll: Curve = 0


@dataclass
class Animation:
    """The controls at each of the (T,) `times` in seconds. Orientations are in world axes."""

    times: np.ndarray
    lateral: Curve = 0
    height: Curve = 1.008
    forward: Curve = 0
    pelvis: Orientation = field(default_factory=Orientation)
    chest: Orientation = field(default_factory=Orientation)
    head: Orientation = field(default_factory=Orientation)
    feet: dict[int, Foot] = field(default_factory=lambda: {side: Foot() for side in SIDES})
    arms: dict[int, Arm] = field(default_factory=lambda: {side: Arm() for side in SIDES})

    def stack_curves(self, *curves: Curve) -> np.ndarray:
        """Broadcast the C `curves` to a (T, C) array."""
        return np.stack([curve + np.zeros_like(self.times) for curve in curves], axis=1)

    def compose_euler(self, axes: str, *angles: Curve) -> Rotation:
        return Rotation.from_euler(axes, self.stack_curves(*angles), degrees=True)

    def to_rotation(self, orientation: Orientation) -> Rotation:
        return self.compose_euler("YXZ", orientation.yaw, orientation.pitch, orientation.roll)

    def compute_hip_to_ankle(self, side: int) -> np.ndarray:
        """Return the (T, 3) vector from the hip to the ankle, in metres."""
        foot, side_name = self.feet[side], SIDES[side]
        hip_position = self.stack_curves(self.lateral, self.height, self.forward)
        hip_position += self.to_rotation(self.pelvis).apply(get_offset(f"{side_name}UpLeg"))
        pivot_offset = self.stack_curves(foot.pitch < 0) * HEEL_OFFSET
        ball_position = self.stack_curves(
            side * foot.lateral, foot.lift + BALL_HEIGHT, foot.forward
        )
        ball_position += self.compose_euler("Y", side * foot.toe_out).apply(pivot_offset)
        ball_position -= self.compose_euler("YX", side * foot.toe_out, foot.pitch).apply(
            pivot_offset
        )
        return (
            ball_position
            - self.compute_foot_rotation(side).apply(get_offset(f"{side_name}ToeBase"))
            - hip_position
        )

    def compute_foot_rotation(self, side: int) -> Rotation:
        foot = self.feet[side]
        return self.compose_euler("YXZ", side * foot.toe_out, foot.pitch, -side * LEG_SPLAY_DEGREES)

    def compute_pelvis_clearance(self, side: int) -> np.ndarray:
        """Return the (T,) metres by which the pelvis can rise before this leg is fully extended."""
        x, y, z = self.compute_hip_to_ankle(side).T
        return np.sqrt(np.maximum(MAX_LEG_LENGTH**2 - x**2 - z**2, 0)) + y


def _solve_leg_ik(animation: Animation, side: int) -> dict[str, Rotation]:
    """Solve two-bone inverse kinematics, with the knee over the toes."""
    foot, side_name = animation.feet[side], SIDES[side]
    hip_to_ankle = animation.compute_hip_to_ankle(side)
    ankle_distance = np.linalg.norm(hip_to_ankle, axis=1)
    up_axis = -hip_to_ankle / ankle_distance[:, None]
    hinge_axis = animation.compose_euler("Y", 0.7 * side * foot.toe_out).apply([1, 0, 0])
    forward_axis = np.cross(hinge_axis, up_axis)
    forward_axis /= np.linalg.norm(forward_axis, axis=1, keepdims=True)
    leg_frame = Rotation.from_matrix(
        np.stack([np.cross(up_axis, forward_axis), up_axis, forward_axis], axis=2)
    )
    bend_degrees = np.degrees(
        np.arccos(np.minimum(ankle_distance, MAX_LEG_LENGTH) / (2 * LEG_BONE_LENGTH))
    )
    # The toes stay flat on the floor as the heel rises, and straighten once in the air.
    toe_pitch = np.minimum(foot.pitch, np.maximum(foot.pitch - 55, 0))
    toe_pitch = foot.pitch + (toe_pitch - foot.pitch) * np.exp(-((foot.lift / 0.05) ** 2))
    return {
        f"{side_name}UpLeg": leg_frame
        * animation.compose_euler("XZ", -bend_degrees, -side * LEG_SPLAY_DEGREES),
        f"{side_name}Leg": leg_frame
        * animation.compose_euler("XZ", bend_degrees, -side * LEG_SPLAY_DEGREES),
        f"{side_name}Foot": animation.compute_foot_rotation(side),
        f"{side_name}ToeBase": animation.compose_euler(
            "YXZ", side * foot.toe_out, toe_pitch, -side * LEG_SPLAY_DEGREES
        ),
    }


def _compute_arm_rotations(animation: Animation, side: int, chest: Rotation) -> dict[str, Rotation]:
    arm, side_name = animation.arms[side], SIDES[side]
    upper_arm_rotation = animation.compose_euler(
        "XZY", -arm.forward, side * arm.abduction, side * arm.twist
    )
    elevation = (1 - upper_arm_rotation.apply([0, 1, 0])[:, 1]) / 2
    upper_arm_rotation = chest * upper_arm_rotation * animation.compose_euler("Z", -side * 90)
    forearm_rotation = upper_arm_rotation * animation.compose_euler("Y", -side * arm.elbow)
    hand_rotation = forearm_rotation * animation.compose_euler("X", arm.palm)
    tilt_correction = animation.compose_euler("X", ELBOW_TILT_DEGREES)
    return {
        # The shoulder rises with the arm.
        f"{side_name}Shoulder": chest * animation.compose_euler("Z", side * 14 * elevation**2),
        f"{side_name}Arm": upper_arm_rotation * tilt_correction,
        f"{side_name}ForeArm": forearm_rotation * tilt_correction,
        f"{side_name}Hand": hand_rotation,
        f"{side_name}FingerBase": hand_rotation * animation.compose_euler("Z", -side * arm.wrist),
    }


def _compute_world_rotations(animation: Animation) -> dict[str, Rotation]:
    def slerp(start: Rotation, end: Rotation, fraction: float) -> Rotation:
        return start * Rotation.from_rotvec(fraction * (start.inv() * end).as_rotvec())

    pelvis, chest, head = map(
        animation.to_rotation, (animation.pelvis, animation.chest, animation.head)
    )
    world_rotations = {"Hips": pelvis}
    for name, fraction in (("LowerBack", 0.35), ("Spine", 0.75), ("Spine1", 1)):
        world_rotations[name] = slerp(pelvis, chest, fraction)
    pitches = np.cumsum(list(NEUTRAL_NECK_PITCHES.values()))
    for name, pitch, fraction in zip(NEUTRAL_NECK_PITCHES, pitches, (0.25, 0.7, 1), strict=True):
        world_rotations[name] = slerp(chest, head, fraction) * animation.compose_euler("X", pitch)
    for side in SIDES:
        world_rotations |= _solve_leg_ik(animation, side) | _compute_arm_rotations(
            animation, side, chest
        )
    for name in JOINT_NAMES[1:]:
        world_rotations.setdefault(name, world_rotations[SKELETON[name][0]])
    return world_rotations


def _format_hierarchy(name: str) -> list[str]:
    parent, joint_offset = SKELETON[name]
    body_lines = ["OFFSET {:g} {:g} {:g}".format(*joint_offset)]
    keyword = "End Site"
    if name in JOINT_NAMES:
        keyword = f"JOINT {name}" if parent else f"ROOT {name}"
        channels = "3" if parent else "6 Xposition Yposition Zposition"
        body_lines.append(f"CHANNELS {channels} Zrotation Yrotation Xrotation")
    for child, (child_parent, _) in SKELETON.items():
        if child_parent == name:
            body_lines += _format_hierarchy(child)
    return [keyword, "{", *(f"\t{line}" for line in body_lines), "}"]


def format_bvh(animation: Animation) -> str:
    """Format the animation as BVH text, after a T-pose frame like that of the CMU conversions."""
    world_rotations = _compute_world_rotations(animation)
    columns = [
        animation.stack_curves(animation.lateral, animation.height, animation.forward)
        / METRES_PER_UNIT
    ]
    t_pose = list(columns[0][0])
    for name in JOINT_NAMES:
        parent = SKELETON[name][0]
        local_rotation = (
            world_rotations[parent].inv() * world_rotations[name]
            if parent
            else world_rotations[name]
        )
        columns.append(np.unwrap(local_rotation.as_euler("ZYX", degrees=True), period=360, axis=0))
        t_pose += T_POSE.get(name, (0, 0, 0))
    frames = np.vstack([t_pose, np.hstack(columns)]).round(2) + 0.0  # Adding 0 converts -0 to 0.
    lines = ["HIERARCHY", *_format_hierarchy("Hips"), "MOTION", f"Frames: {len(frames)}"]
    lines.append(f"Frame Time: {1 / FPS:.7f}")
    lines += [" ".join(f"{value:g}" for value in frame) for frame in frames]
    return "\n".join(lines) + "\n"
