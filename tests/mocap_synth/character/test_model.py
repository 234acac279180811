from dataclasses import replace

import numpy as np
import pytest

from mocap_synth.character.model import find_boundary_edges
from tests.support.rendering import load_bundled_character


def find_boundary_vertices(surface):
    indices = surface.triangles[find_boundary_edges(surface.triangles)]
    return set(map(tuple, surface.vertices[indices].tolist()))


def compute_area(surface):
    a, b, c = surface.vertices[surface.triangles.T]
    return np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2


def test_decimation_preserves_boundary_and_area():
    character = replace(load_bundled_character("woman_tall"), baked_lods=())
    (original_surface,), (decimated_surface,) = (
        character.select_lod(1000),
        character.select_lod(200),
    )
    assert original_surface is character.full_surfaces[0]
    assert len(decimated_surface.triangles) < 0.8 * len(original_surface.triangles)
    assert find_boundary_vertices(decimated_surface) == find_boundary_vertices(original_surface)
    assert compute_area(decimated_surface) == pytest.approx(
        compute_area(original_surface), rel=0.02
    )
