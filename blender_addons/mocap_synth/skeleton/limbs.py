"""Assignment of an arbitrary skeleton's joints to the roles of a humanoid."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..math.rotations import compute_norms, dot, normalize_vectors
from ..math.signals import compute_median
from .limb_search import LIMB_ROLES, SIDE_NAME_HINT_WEIGHT, SIDES, infer_limbs
from .names import matches_role
from .tree import JointTree

LIMB_JOINTS = tuple(
    f"{side}_{role}" for roles in LIMB_ROLES.values() for role in roles for side in SIDES
)
MAPPABLE_JOINTS = (*LIMB_JOINTS, "neck", "head")


class JointMatchError(ValueError):
    """The joints of a skeleton cannot be matched to the roles of a humanoid."""


@dataclass(frozen=True)
class Limb:
    """Joint indices. `tip`, if the skeleton has one, gives the direction of the hand or foot."""

    root: int
    middle: int
    end: int
    tip: int | None
    thumb: int | None


@dataclass(frozen=True)
class Humanoid:
    """The joint indices of a skeleton, by role. Pairs are (left, right)."""

    spine: tuple[int, ...]  # from the legs' common ancestor to the arms' common ancestor
    neck: int | None
    head: int | None
    clavicles: tuple[int | None, ...]
    arms: tuple[Limb, ...]
    legs: tuple[Limb, ...]

    def swap_sides(self) -> "Humanoid":
        """Return a copy with left and right exchanged."""
        return replace(
            self, clavicles=self.clavicles[::-1], arms=self.arms[::-1], legs=self.legs[::-1]
        )


def find_humanoid(
    names: Sequence[str],
    parents: Sequence[int],
    positions: np.ndarray,
    joint_map: Mapping[str, str],
    side_name_weight: float = SIDE_NAME_HINT_WEIGHT,
) -> Humanoid:
    """Identify the limbs and trunk from joint `positions` (T, J, 3) in any unit and orientation.

    `joint_map` maps any of MAPPABLE_JOINTS to one of `names`; the other roles are inferred.
    `side_name_weight` is as in `infer_limbs`.
    """
    tree = JointTree(names, parents, positions)
    mapped_joints = _resolve_joint_map(joint_map, names)
    if all(joint in mapped_joints for joint in LIMB_JOINTS):
        joint_indices = mapped_joints
    else:
        joint_indices = infer_limbs(tree, mapped_joints, side_name_weight) | mapped_joints
    if unmatched_joints := [joint for joint in LIMB_JOINTS if joint not in joint_indices]:
        raise JointMatchError(
            f"cannot find these joints: {', '.join(unmatched_joints)}. Name them under "
            f"`overrides` in the render config, or rename them. The skeleton's joints are: "
            f"{', '.join(name for name in names[:80] if name)}"
        )
    arms, legs = (
        tuple(
            _build_limb(tree, [f"{side}_{role}" for role in roles], joint_indices) for side in SIDES
        )
        for roles in LIMB_ROLES.values()
    )
    return _build_humanoid(tree, arms, legs, mapped_joints)


def _resolve_joint_map(joint_map: Mapping[str, str], names: Sequence[str]) -> dict[str, int]:
    if invalid_entries := [
        f"{role}: {name!r}" for role, name in joint_map.items() if name not in names
    ]:
        raise JointMatchError(
            f"the joint map names joints that the skeleton lacks: {', '.join(invalid_entries)}"
        )
    return {role: names.index(name) for role, name in joint_map.items()}


def _build_limb(tree: JointTree, roles: list[str], joint_indices: dict[str, int]) -> Limb:
    root, middle, end = (joint_indices[role] for role in roles)
    is_ordered = root in tree.paths[middle][1:-1] and middle in tree.paths[end][:-1]
    lower_length = tree.depths[end] - tree.depths[middle]
    if not is_ordered or lower_length <= 0 or tree.depths[middle] <= tree.depths[root]:
        assignments = ", ".join(f"{role}: {tree.names[joint_indices[role]]}" for role in roles)
        raise JointMatchError(f"these joints do not form a parent-to-child chain: {assignments}")

    def find_direction_joint(leaves: list[int]) -> int | None:
        """Return the first joint towards the deepest of `leaves` that is not close to `end`."""
        chain = tree.get_chain(end, tree.find_deepest_joint(leaves, end))
        distances = {
            joint: compute_median(compute_norms(tree.compute_offset(end, joint))) / lower_length
            for joint in chain
        }
        candidate_joints = [joint for joint in chain if distances[joint] > 0.15]
        fallback_joints = [joint for joint in chain[-1:] if distances[joint] > 0.05]
        return next(iter(candidate_joints or fallback_joints), None)

    leaves = tree.find_descendant_leaves(end)
    thumb_leaves = [
        leaf for leaf in leaves if _filter_by_role(tree, tree.get_chain(end, leaf), "thumb")
    ]
    finger_leaves = [leaf for leaf in leaves if leaf not in thumb_leaves]
    return Limb(
        root, middle, end, find_direction_joint(finger_leaves), find_direction_joint(thumb_leaves)
    )


def _build_humanoid(
    tree: JointTree, arms: tuple[Limb, ...], legs: tuple[Limb, ...], mapped_joints: dict[str, int]
) -> Humanoid:
    hips = tree.find_common_ancestor(legs[0].root, legs[1].root)
    chest = tree.find_common_ancestor(arms[0].root, arms[1].root)
    if {hips, chest} & {limb.root for limb in (*arms, *legs)}:
        raise JointMatchError(
            "the left and right limbs are not separate branches: they diverge at the joints "
            f"{tree.names[hips]!r} and {tree.names[chest]!r}, one of which is a limb's root"
        )
    ancestor = tree.find_common_ancestor(hips, chest)
    spine = [*reversed(tree.get_chain(ancestor, hips)), ancestor, *tree.get_chain(ancestor, chest)]
    # 3ds Max Biped parents the thighs to the first spine joint, and the clavicles to the neck.
    if ancestor == hips and matches_role(tree.names[hips], "spine") and tree.parents[hips] >= 0:
        spine.insert(0, tree.parents[hips])
    if len(spine) > 2 and matches_role(tree.names[chest], "neck"):
        spine.pop()
    clavicles = tuple(
        tree.parents[arm.root] if tree.parents[arm.root] != chest else None for arm in arms
    )
    assigned_joints = {joint for limb in (*arms, *legs) for joint in tree.paths[limb.end]}
    neck, head = _find_neck_and_head(tree, spine, chest, assigned_joints)
    return Humanoid(
        spine=tuple(spine),
        neck=mapped_joints.get("neck", neck),
        head=mapped_joints.get("head", head),
        clavicles=clavicles,
        arms=arms,
        legs=legs,
    )


def _find_neck_and_head(
    tree: JointTree, spine: list[int], chest: int, assigned_joints: set[int]
) -> tuple[int | None, int | None]:
    """Search the highest branch of the upper trunk that contains no limb."""
    up = normalize_vectors(tree.compute_offset(spine[0], chest))
    ranks = {}
    for leaf in tree.leaves:
        base_joint = next(joint for joint in reversed(tree.paths[leaf]) if joint in assigned_joints)
        if leaf not in assigned_joints and base_joint in (*spine[-2:], chest):
            has_head_name = bool(_filter_by_role(tree, tree.get_chain(base_joint, leaf), "head"))
            height = float(dot(tree.compute_offset(chest, leaf), up).mean())
            ranks[leaf] = (has_head_name, leaf in tree.body_leaves, height, base_joint)
    if not ranks:
        return None, None
    best_leaf = max(ranks, key=ranks.__getitem__)
    base_joint = ranks[best_leaf][3]
    branch = tree.get_chain(base_joint if base_joint in spine else spine[-1], best_leaf)
    chain = [joint for joint in branch if tree.names[joint]]
    if not chain:
        return None, None
    branching_joints = [
        joint for joint in chain if joint != chest and tree.parents.count(joint) > 1
    ]
    head = (_filter_by_role(tree, chain, "head") or branching_joints or chain[-1:])[0]
    neck_joints = chain[: chain.index(head)]
    return next(iter(_filter_by_role(tree, neck_joints, "neck") or neck_joints), None), head


def _filter_by_role(tree: JointTree, joints: list[int], role: str) -> list[int]:
    return [joint for joint in joints if matches_role(tree.names[joint], role)]
