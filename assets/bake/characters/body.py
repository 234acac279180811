"""Applies shape targets to the base mesh, and locates the skeleton and face keypoints."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from .definitions import BodyShape
from .sources import Sources, read_base_mesh, read_rig, read_target

# Degrees that each joint of a relaxed finger bends, beyond the base mesh's.
_CURL_DEGREES = {
    "thumb": (0, 12, 12),
    "index": (6, 16, 10),
    "middle": (9, 20, 12),
    "ring": (12, 24, 12),
    "pinky": (14, 26, 14),
}
_SPLAY_REDUCTION = {"thumb": 0.35, "index": 0.7, "middle": 0.0, "ring": 0.7, "pinky": 0.7}
_YOUNG_AGE, _OLD_AGE = 25, 90  # The ages of MakeHuman's adult targets.


@dataclass(frozen=True)
class Body:
    """The (V, 3) base mesh in metres and MakeHuman's axes, with (V, bones) skin weights."""

    vertices: np.ndarray
    weights: np.ndarray
    bone_names: list[str]
    parents: np.ndarray
    heads: np.ndarray
    tails: np.ndarray

    def get_bone_weights(self, bone: str) -> np.ndarray:
        return self.weights[:, self.bone_names.index(bone)]


def build_body(sources: Sources, shape: BodyShape) -> Body:
    base_mesh = read_base_mesh(sources)
    vertices = base_mesh.vertices.copy()
    for name, target_weight in _compute_target_weights(shape).items():
        vertices += target_weight * read_target(sources, name)
    vertices *= shape.height_metres / np.ptp(vertices[base_mesh.groups["body"], 1])

    bones, vertex_weights = read_rig(sources)
    bone_names = _list_descendants(bones, "pelvis")
    weights = np.zeros((len(vertices), len(bone_names)))
    for column, name in enumerate(bone_names):
        indices, values = zip(*vertex_weights[name], strict=True)
        weights[indices, column] = values
    weights /= weights.sum(axis=1, keepdims=True).clip(1e-9)

    def locate_bone_end(bone_end: dict[str, Any]) -> np.ndarray:
        indices = (
            base_mesh.groups[bone_end["cube_name"]]
            if "cube_name" in bone_end
            else bone_end["vertex_indices"]
        )
        return vertices[indices].mean(axis=0)

    heads = {name: locate_bone_end(bones[name]["head"]) for name in bone_names}
    tails = {name: locate_bone_end(bones[name]["tail"]) for name in bone_names}
    relaxed_vertices = vertices.copy()
    for side, finger in product("lr", _CURL_DEGREES):
        for name, (rotation, translation) in _compute_finger_transforms(
            heads, tails, finger, side
        ).items():
            bone_weights = weights[:, bone_names.index(name)]
            relaxed_vertices += bone_weights[:, None] * (
                rotation.apply(vertices) + translation - vertices
            )
            tails[name] = rotation.apply(tails[name]) + translation
            weights[:, bone_names.index(f"hand_{side}")] += bone_weights
            bone_weights[:] = 0

    retained_names = [name for name in bone_names if "_02_" not in name and "_03_" not in name]
    return Body(
        vertices=relaxed_vertices,
        weights=weights[:, [bone_names.index(name) for name in retained_names]],
        bone_names=retained_names,
        parents=np.array(
            [-1] + [retained_names.index(bones[name]["parent"]) for name in retained_names[1:]]
        ),
        heads=np.array([heads[name] for name in retained_names]),
        tails=np.array([tails[name] for name in retained_names]),
    )


def locate_face_keypoints(sources: Sources, body: Body) -> np.ndarray:
    """Return (5, 3) positions in metres: nose tip, left and right eye, left and right ear."""
    groups = read_base_mesh(sources).groups
    skin_indices = groups["body"]
    head_indices = skin_indices[body.get_bone_weights("head")[skin_indices] > 0.9]
    keypoints = [
        body.vertices[indices[body.vertices[indices, 2].argmax()]]
        for indices in (head_indices, groups["helper-l-eye"], groups["helper-r-eye"])
    ]
    for side in "lr":
        displacements = np.linalg.norm(
            read_target(sources, f"ears/{side}-ear-trans-up")[skin_indices], axis=1
        )
        ear_vertices = body.vertices[skin_indices[displacements > 0.8 * displacements.max()]]
        keypoints.append(
            ear_vertices[np.linalg.norm(ear_vertices - ear_vertices.mean(axis=0), axis=1).argmin()]
        )
    return np.array(keypoints)


def _compute_target_weights(shape: BodyShape) -> dict[str, float]:
    """Convert MakeHuman's sliders to multilinear interpolation weights of its shape targets."""

    def get_slider_weights(value: float, slider: str) -> list[tuple[str, float]]:
        extreme_name = "max" if value > 0 else "min"
        return [(f"average{slider}", 1 - abs(value)), (f"{extreme_name}{slider}", abs(value))]

    age_fraction = (shape.age_years - _YOUNG_AGE) / (_OLD_AGE - _YOUNG_AGE)
    targets = dict(shape.extra_targets)
    for age, age_weight in (("young", 1 - age_fraction), ("old", age_fraction)):
        for ancestry, target_weight in shape.ancestry.items():
            targets[f"macrodetails/{ancestry}-{shape.sex}-{age}"] = age_weight * target_weight
        for (muscle, muscle_weight), (mass, mass_weight) in product(
            get_slider_weights(shape.muscle, "muscle"), get_slider_weights(shape.weight, "weight")
        ):
            target_name = f"{shape.sex}-{age}-{muscle}-{mass}"
            target_weight = age_weight * muscle_weight * mass_weight
            height, height_weight = get_slider_weights(shape.leg_length, "height")[1]
            targets[f"macrodetails/universal-{target_name}"] = target_weight
            targets[f"macrodetails/height/{target_name}-{height}"] = target_weight * height_weight
    return {name: target_weight for name, target_weight in targets.items() if target_weight}


def _list_descendants(bones: dict[str, Any], root_name: str) -> list[str]:
    children = [name for name, bone in bones.items() if bone["parent"] == root_name]
    return [root_name] + [name for child in children for name in _list_descendants(bones, child)]


def _compute_finger_transforms(
    heads: dict[str, np.ndarray], tails: dict[str, np.ndarray], finger: str, side: str
) -> dict[str, tuple[Rotation, np.ndarray]]:
    """Return, by bone, the rotation and translation that adduct and curl a finger."""

    def get_direction(name: str) -> np.ndarray:
        bone_vector = tails[f"{name}_01_{side}"] - heads[f"{name}_01_{side}"]
        return bone_vector / np.linalg.norm(bone_vector)

    knuckle_axis = heads[f"pinky_01_{side}"] - heads[f"index_01_{side}"]
    palm_normal = np.cross(knuckle_axis, get_direction("middle")) * (1 if side == "l" else -1)
    axis = np.cross(get_direction(finger), knuckle_axis if finger == "thumb" else palm_normal)
    axis /= np.linalg.norm(axis)
    adduction = np.cross(get_direction(finger), get_direction("middle")) * _SPLAY_REDUCTION[finger]

    transforms = {}
    rotation, translation = Rotation.identity(), np.zeros(3)
    for joint_number, degrees in enumerate(_CURL_DEGREES[finger], start=1):
        name = f"{finger}_0{joint_number}_{side}"
        bend_rotation = Rotation.from_rotvec(axis * np.radians(degrees))
        pivot = rotation.apply(heads[name]) + translation
        rotation = (
            Rotation.from_rotvec(adduction) if joint_number == 1 else rotation
        ) * bend_rotation
        translation = pivot - rotation.apply(heads[name])
        transforms[name] = (rotation, translation)
    return transforms
