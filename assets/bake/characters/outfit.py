"""Fits a character's clothes, hair and eyes to a body, at three levels of detail."""

from dataclasses import replace

import numpy as np

from .atlas import TextureSpec
from .body import Body
from .definitions import CharacterDefinition, Wearable
from .layers import displace_inside, displace_outside, remove_covered_faces, remove_enclosed_faces
from .mesh import Mesh, decimate_mesh, triangulate_quads
from .sources import Proxy, Sources, get_skin_texture_path, read_base_mesh, read_proxy

Parts = dict[str, Mesh]

# By level: the total triangle count, and the maximum for each part. The skin gets the remainder.
_TRIANGLE_BUDGETS = {
    "full": (
        30_000,
        {"upper": 7000, "lower": 4000, "hair": 5000, "shoes": 2400, "eyes": 200, "brows": 200},
    ),
    "low": (
        6000,
        {"upper": 1300, "lower": 1000, "hair": 1000, "shoes": 440, "eyes": 64, "brows": 48},
    ),
    "least": (
        3200,
        {"upper": 760, "lower": 540, "hair": 560, "shoes": 240, "eyes": 32, "brows": 32},
    ),
}
_BENDING_JOINTS = ("calf", "thigh", "lowerarm", "upperarm")
_BEND_RADIUS_METRES = 0.11


def fit_outfit(
    sources: Sources, definition: CharacterDefinition, body: Body
) -> tuple[Parts, dict[str, TextureSpec]]:
    """Return the mesh of each part, without hidden faces, and its texture specification."""
    wearables = {
        "upper": definition.upper,
        "lower": definition.lower,
        "shoes": definition.shoes,
        "hair": definition.hair,
        "brows": definition.brows,
        "eyes": Wearable("Low-Poly"),
    }
    proxies = {part: read_proxy(sources, wearable.asset) for part, wearable in wearables.items()}
    parts = {
        part: _fit_proxy(proxies[part], wearable, body) for part, wearable in wearables.items()
    }
    parts["hair"] = _remove_arm_weights(parts["hair"], body)
    texture_specs = {
        part: TextureSpec(
            proxies[part].texture_path,
            proxies[part].occlusion_path,
            wearable.colour,
            wearable.contrast,
        )
        for part, wearable in wearables.items()
    }
    texture_specs["eyes"] = TextureSpec(
        proxies["eyes"].texture_path.with_name(f"{definition.eyes}_eye.png")
    )
    texture_specs["skin"] = TextureSpec(get_skin_texture_path(sources, definition.skin))

    base_mesh = read_base_mesh(sources)
    is_inside_shoes = np.isin(base_mesh.quads, proxies["shoes"].hidden_vertex_indices).all(axis=1)
    skin = triangulate_quads(
        body.vertices,
        body.weights,
        base_mesh.quads[~is_inside_shoes],
        base_mesh.quad_uv[~is_inside_shoes],
    )
    skin = remove_enclosed_faces(skin, [parts["eyes"]], _select_head_vertices(skin, body))
    clothes = [parts["upper"], parts["lower"], parts["shoes"]]
    parts["skin"] = remove_covered_faces(
        skin, clothes, uncovered_mask=_select_head_vertices(skin, body)
    )
    parts["shoes"] = remove_covered_faces(parts["shoes"], [parts["lower"]])
    inner_part, outer_part = _get_garment_order(definition)
    parts[inner_part] = remove_covered_faces(parts[inner_part], [parts[outer_part]])
    return parts, texture_specs


def build_detail_levels(
    parts: Parts, definition: CharacterDefinition, body: Body
) -> dict[str, Parts]:
    """Decimate the parts to each level's budget, and resolve the resulting intersections."""
    parts_by_level = {}
    for level, (total_budget, part_budgets) in _TRIANGLE_BUDGETS.items():
        triangle_counts = part_budgets | {
            "upper": max(part_budgets["upper"], definition.upper.min_triangle_count)
        }
        level_parts = {
            part: _decimate_part(parts[part], triangle_count, body)
            for part, triangle_count in triangle_counts.items()
        }
        skin_budget = total_budget + triangle_counts["upper"] - part_budgets["upper"]
        skin_budget -= sum(len(mesh.triangles) for mesh in level_parts.values())
        skin = _decimate_part(parts["skin"], skin_budget, body)
        inner_part, outer_part = _get_garment_order(definition)
        level_parts[inner_part] = displace_inside(
            level_parts[inner_part], [level_parts[outer_part]]
        )
        level_parts["shoes"] = displace_inside(
            level_parts["shoes"],
            [level_parts["lower"]],
            uncovered_mask=_select_vertices_below_ankle(level_parts["shoes"], body),
        )
        clothes = [level_parts["upper"], level_parts["lower"], level_parts["shoes"]]
        level_parts["skin"] = displace_inside(
            skin, clothes, uncovered_mask=_select_head_vertices(skin, body)
        )
        level_parts["hair"] = displace_outside(
            displace_outside(level_parts["hair"], level_parts["upper"], gap_metres=0.015),
            skin,
            gap_metres=0.002,
        )
        level_parts["brows"] = displace_outside(level_parts["brows"], skin, gap_metres=0.0007)
        parts_by_level[level] = level_parts
    return parts_by_level


def _fit_proxy(proxy: Proxy, wearable: Wearable, body: Body) -> Mesh:
    def blend_anchors(values: np.ndarray) -> np.ndarray:
        return np.einsum("va,vak->vk", proxy.anchor_weights, values[proxy.anchor_indices])

    def sum_edge_lengths(points: np.ndarray) -> float:
        return np.linalg.norm(np.diff(points[proxy.quads], axis=1), axis=2).sum()

    anchor_points = blend_anchors(body.vertices)
    # Offsets were measured on the body that the asset was modelled on, so they scale with `body`.
    scale = sum_edge_lengths(anchor_points) / sum_edge_lengths(proxy.vertices - proxy.offsets)
    weights = blend_anchors(body.weights).clip(0)
    mesh = triangulate_quads(
        anchor_points + scale * proxy.offsets, weights, proxy.quads, proxy.quad_uv
    )
    if wearable.components is not None:
        mesh = mesh.select_faces(np.isin(mesh.label_components(), wearable.components))
    return (
        mesh
        if wearable.length_fraction is None
        else _shorten_trousers(mesh, wearable.length_fraction)
    )


def _remove_arm_weights(hair: Mesh, body: Body) -> Mesh:
    """Move arm weights to the spine, so that long hair does not follow a raised arm."""
    is_arm_bone = [name.startswith(("clavicle", "upperarm")) for name in body.bone_names]
    weights = hair.weights.copy()
    weights[:, body.bone_names.index("spine_03")] += weights[:, is_arm_bone].sum(axis=1)
    weights[:, is_arm_bone] = 0
    return replace(hair, weights=weights)


def _shorten_trousers(trousers: Mesh, length_fraction: float) -> Mesh:
    heights = trousers.vertices[:, 1]
    hem_height = heights.max() - length_fraction * np.ptp(heights)
    shortened_mesh = trousers.select_faces((heights[trousers.triangles] > hem_height).any(axis=1))
    vertices = shortened_mesh.vertices.copy()
    vertices[:, 1] = vertices[:, 1].clip(hem_height)
    return replace(shortened_mesh, vertices=vertices)


def _decimate_part(mesh: Mesh, triangle_count: int, body: Body) -> Mesh:
    joint_positions = body.heads[[name.startswith(_BENDING_JOINTS) for name in body.bone_names]]
    joint_distances = np.linalg.norm(mesh.vertices[:, None] - joint_positions, axis=2).min(axis=1)
    return decimate_mesh(
        mesh, triangle_count, protection_weights=joint_distances < _BEND_RADIUS_METRES
    )


def _get_garment_order(definition: CharacterDefinition) -> tuple[str, str]:
    """Return the names of the inner and the outer garment at the waist."""
    return ("upper", "lower") if definition.upper_is_inside else ("lower", "upper")


def _select_head_vertices(mesh: Mesh, body: Body) -> np.ndarray:
    return mesh.weights[:, body.bone_names.index("head")] > 0.5


def _select_vertices_below_ankle(mesh: Mesh, body: Body) -> np.ndarray:
    return mesh.vertices[:, 1] < body.heads[body.bone_names.index("foot_l"), 1]
