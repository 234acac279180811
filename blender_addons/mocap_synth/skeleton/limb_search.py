"""Search for the arms and legs of a skeleton by its proportions, with joint names as hints."""

from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import combinations, pairwise, product
from math import log

import numpy as np

from ..math.rotations import compute_norms, cross, dot, normalize_vectors, project_onto_plane
from ..math.signals import compute_median
from .names import matches_role, parse_side
from .tree import JointTree

SIDES = ("left", "right")
LIMB_ROLES = {"arm": ("shoulder", "elbow", "wrist"), "leg": ("hip", "knee", "ankle")}
# Weights of a limb's side name. The directions of the knees and toes weigh at most 2 in total.
SIDE_NAME_HINT_WEIGHT, SIDE_NAME_PRIORITY_WEIGHT = 0.25, 3.0

# The path from the body's midline to a limb's tip has four segments: before the limb's root, upper,
# lower, and beyond its end. These are their mean fractions of the path for an arm and a leg, and
# their standard deviations. A cost is a sum of squared z-scores.
_SEGMENT_MEANS = np.array([(0.21, 0.32, 0.29, 0.18), (0.10, 0.39, 0.39, 0.12)])
_SEGMENT_STDS = np.array([0.10, 0.07, 0.07, 0.12])
_ARM_TO_LEG_RATIO, _ARM_TO_LEG_LOG_STD = 0.85, 0.25
_ASYMMETRY_LOG_STD = 0.12
_NAME_BONUS = 3.0
_MAPPED_BONUS = 100.0
_SKIP_PENALTY = 2.5
_INVERSION_PENALTY = 6.0
_MAX_COST = 22.0
_MAX_BRANCH_COUNT = 10
_MAX_JOINTS_PER_LIMB = 24


@dataclass(frozen=True)
class _LimbPair:
    """Two branches, interpreted as a pair of arms or a pair of legs."""

    tips: tuple[int, int]
    ancestor: int  # the lowest common ancestor of the tips
    limbs: tuple[tuple[int, ...], ...]  # for each tip, the root, middle and end joints
    mean_length: float  # from root to end
    cost: float


def infer_limbs(
    tree: JointTree, mapped_joints: dict[str, int], side_name_weight: float
) -> dict[str, int]:
    """Return joint indices by name, such as "left_knee", omitting those that cannot be inferred.

    `mapped_joints` contains the indices that the user has specified. `side_name_weight` weighs
    "left" and "right" in names against the shape; a negative value exchanges them.
    """
    tip_pairs = combinations(_find_branch_tips(tree, mapped_joints), 2)
    fits = [_fit_limb_pairs(tree, tips, mapped_joints) for tips in tip_pairs]
    arm_pairs, leg_pairs = [arms for arms, _ in fits if arms], [legs for _, legs in fits if legs]
    bodies = [body for body in product(arm_pairs, leg_pairs) if _has_disjoint_limbs(tree, *body)]
    if not bodies:
        return {}
    arms, legs = min(bodies, key=lambda body: _compute_body_cost(tree, *body))
    joint_indices: dict[str, int] = {}
    for roles, pair in zip(LIMB_ROLES.values(), (arms, legs), strict=True):
        if score := _score_side_order(tree, pair, legs, mapped_joints, side_name_weight):
            for side, limb in zip(SIDES if score > 0 else SIDES[::-1], pair.limbs, strict=True):
                joint_indices |= {
                    f"{side}_{role}": joint for role, joint in zip(roles, limb, strict=True)
                }
    return joint_indices


def _find_branch_tips(tree: JointTree, mapped_joints: dict[str, int]) -> list[int]:
    """Select the leaves that span most of the skeleton, and those below `mapped_joints`."""
    if not tree.body_leaves:
        return []
    first_tip = tree.find_deepest_joint(tree.body_leaves, 0)
    # The length that each leaf's branch would add to the subtree that `tips` span.
    gains = {leaf: tree.compute_distance(leaf, first_tip) for leaf in tree.body_leaves}
    tips, min_gain = [first_tip], 0.1 * max(gains.values())
    while len(tips) < _MAX_BRANCH_COUNT and max(gains.values()) > min_gain:
        new_tip = max(gains, key=gains.__getitem__)
        for leaf in gains:
            distance_via_leaf = tree.compute_distance(leaf, first_tip) + tree.compute_distance(
                leaf, new_tip
            )
            branch_length = (distance_via_leaf - tree.compute_distance(first_tip, new_tip)) / 2
            gains[leaf] = min(gains[leaf], branch_length)
        tips.append(new_tip)
    mapped_tips = (
        tree.find_deepest_joint(tree.find_descendant_leaves(joint), joint)
        for joint in mapped_joints.values()
    )
    return list(dict.fromkeys([*tips, *mapped_tips]))


def _fit_limb_pairs(
    tree: JointTree, tips: tuple[int, int], mapped_joints: dict[str, int]
) -> list[_LimbPair | None]:
    """Fit the branches that end at `tips` as arms and as legs. A rejected fit is None."""
    ancestor = tree.find_common_ancestor(*tips)
    chains = [tree.get_chain(ancestor, tip) for tip in tips]
    if min(map(len, chains)) < 3:
        return [None, None]
    # Lengths start at the body's midline, because the ancestor may be far along the spine.
    half_width = compute_median(compute_norms(tree.compute_offset(chains[0][0], chains[1][0]))) / 2

    def combine_fits(*fits: tuple[float, tuple[int, ...]]) -> _LimbPair | None:
        costs, limbs = zip(*fits, strict=True)
        if max(costs) > _MAX_COST:
            return None
        limb_lengths = [tree.depths[end] - tree.depths[root] for root, _, end in limbs]
        asymmetry_cost = (log(limb_lengths[0] / limb_lengths[1]) / _ASYMMETRY_LOG_STD) ** 2
        pair = _LimbPair(tips, ancestor, limbs, sum(limb_lengths) / 2, sum(costs) + asymmetry_cost)
        return pair if asymmetry_cost < _MAX_COST else None

    chain_fits = (_fit_chain(tree, chain, half_width, mapped_joints) for chain in chains)
    return list(map(combine_fits, *chain_fits))


def _fit_chain(
    tree: JointTree, chain: list[int], half_width: float, mapped_joints: dict[str, int]
) -> list[tuple[float, tuple[int, ...]]]:
    """Return the minimum cost and its (root, middle, end) in `chain`, as an arm and as a leg."""
    start_depth = tree.depths[chain[0]] - half_width
    total_length = max(tree.depths[chain[-1]] - start_depth, 1e-12)
    chain = chain[:_MAX_JOINTS_PER_LIMB]
    triples = _enumerate_triples(len(chain))
    relative_depths = (tree.depths[chain] - start_depth) / total_length
    root, middle, end = relative_depths[triples]
    fractions = np.array([root, middle - root, end - middle, 1 - end]).T
    costs = (((fractions - _SEGMENT_MEANS[:, None]) / _SEGMENT_STDS) ** 2).sum(2)
    costs[:, fractions[:, 1:3].min(1) < 0.08] = np.inf
    # The upper and lower segments of a limb contain no other joints, except twist joints.
    twist_flags = [_is_twist_joint(tree, joint) for joint in chain]
    bones = zip(pairwise([0, *relative_depths.tolist()]), twist_flags, strict=True)
    joint_counts = np.cumsum(
        [depth - parent_depth > 0.02 and not is_twist for (parent_depth, depth), is_twist in bones]
    )
    costs += _SKIP_PENALTY * np.maximum(joint_counts[triples[2]] - joint_counts[triples[0]] - 2, 0)
    # Among coincident joints, the last rotates the limb; the first end joint has the lowest noise.
    costs += 0.01 * (triples[2] - triples[1] - triples[0])
    bonuses = np.array(
        [
            _compute_role_bonuses(
                tree.names[joint],
                is_twist,
                tuple(name for name, index in mapped_joints.items() if index == joint),
            )
            for joint, is_twist in zip(chain, twist_flags, strict=True)
        ]
    )
    for role_index, chain_indices in enumerate(triples):
        costs -= bonuses[chain_indices, :, role_index].T
    return [
        (limb_costs[best_index], tuple(chain[index] for index in triples[:, best_index]))
        for limb_costs, best_index in zip(costs, costs.argmin(1), strict=True)
    ]


@lru_cache(maxsize=4096)
def _compute_role_bonuses(name: str, is_twist: bool, mapped_names: tuple[str, ...]) -> np.ndarray:
    """Return a joint's cost reductions (arm or leg, 3 roles) from `name` and `mapped_names`."""
    roles = [role for limb_roles in LIMB_ROLES.values() for role in limb_roles]
    name_scores = [-1 if is_twist else matches_role(name, role) for role in roles]
    is_mapped = [any(f"{side}_{role}" in mapped_names for side in SIDES) for role in roles]
    return (_NAME_BONUS * np.array(name_scores) + _MAPPED_BONUS * np.array(is_mapped)).reshape(2, 3)


@cache
def _enumerate_triples(joint_count: int) -> np.ndarray:
    """Return all increasing triples (3, N) of indices below `joint_count`."""
    return np.array(list(combinations(range(joint_count), 3))).T


def _is_twist_joint(tree: JointTree, joint: int) -> bool:
    # Rigify names the second segment of a bone with the suffix ".001".
    name = tree.names[joint]
    return matches_role(name, "twist") or name == f"{tree.names[tree.parents[joint]]}.001"


def _has_disjoint_limbs(tree: JointTree, arms: _LimbPair, legs: _LimbPair) -> bool:
    arm_joints, leg_joints = (
        {joint for tip in pair.tips for joint in tree.get_chain(pair.ancestor, tip)}
        for pair in (arms, legs)
    )
    return arm_joints.isdisjoint(leg_joints)


def _compute_body_cost(tree: JointTree, arms: _LimbPair, legs: _LimbPair) -> float:
    arm_to_leg_ratio = arms.mean_length / legs.mean_length
    ratio_cost = (log(arm_to_leg_ratio / _ARM_TO_LEG_RATIO) / _ARM_TO_LEG_LOG_STD) ** 2
    # Skeletons are normally rooted at the hips.
    is_inverted = tree.depths[arms.ancestor] < tree.depths[legs.ancestor]
    return arms.cost + legs.cost + ratio_cost + _INVERSION_PENALTY * is_inverted


def _score_side_order(
    tree: JointTree,
    pair: _LimbPair,
    legs: _LimbPair,
    mapped_joints: dict[str, int],
    side_name_weight: float,
) -> float:
    """Return a score that is > 0 if `pair` is (left, right), < 0 if reversed, and 0 if ambiguous.

    Toes and knees point forwards. Where that direction is unambiguous it outweighs names of
    SIDE_NAME_HINT_WEIGHT, because names are swapped in mirrored recordings.
    """
    name_score = 0.0
    for sign, tip in zip((1, -1), pair.tips, strict=True):
        chain = tree.get_chain(pair.ancestor, tip)
        sides = [parse_side(tree.names[joint]) for joint in chain]
        name_score += sign * side_name_weight * np.sign(sides.count("left") - sides.count("right"))
        sides = [name.partition("_")[0] for name, joint in mapped_joints.items() if joint in chain]
        name_score += sign * _MAPPED_BONUS * (sides.count("left") - sides.count("right"))
    lateral_axis = normalize_vectors(tree.compute_offset(pair.limbs[1][0], pair.limbs[0][0]))
    shape_score = 0.0
    for (hip, knee, ankle), toe in zip(legs.limbs, legs.tips, strict=True):
        leg, shin = tree.compute_offset(ankle, hip), tree.compute_offset(ankle, knee)
        knee_offset = project_onto_plane(shin, normalize_vectors(leg))
        toe_offset = project_onto_plane(tree.compute_offset(ankle, toe), normalize_vectors(shin))
        forward_offset = dot(knee_offset + toe_offset, normalize_vectors(cross(lateral_axis, leg)))
        relative_offset = forward_offset / np.maximum(compute_norms(shin), 1e-12)
        shape_score += float(np.clip(relative_offset * 4, -1, 1).mean())
    return name_score + shape_score * (abs(shape_score) > 0.1)
