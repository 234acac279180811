from itertools import cycle

import numpy as np
import pytest

import actlets_assets
from mocap_synth.character.model import PARTS
from mocap_synth.character.skinning import Skin
from tests.support.rendering import get_starter_path, load_bundled_character, retarget_file
from tests.support.shots import plan_test_shot

FRAMED_PARTS = {
    "body": PARTS,
    "upper_body": ("head",),
    "head": ("head",),
    "legs": PARTS[PARTS.index("left_thigh") :],
}


def compute_max_fill(animation, framing, **camera_settings):
    """Return the largest fraction of the half frame that a vertex of `framing` reaches."""
    (surface,) = animation.character.full_surfaces
    parts = animation.character.bone_parts[surface.find_dominant_bones()]
    is_framed = np.isin(parts, [PARTS.index(part) for part in FRAMED_PARTS[framing]])
    skin = Skin(surface.select_vertices(np.flatnonzero(is_framed), surface.triangles[:0]))
    poses = animation.iterate_poses(np.arange(len(animation)))
    vertices = np.array([skin.compute_positions(pose).T for pose in poses])
    camera = plan_test_shot(animation, framing=framing, **camera_settings).camera
    return (np.abs(camera.project_points(vertices) - camera.K[:2, 2]) / [160, 120]).max()


@pytest.mark.parametrize("framing", FRAMED_PARTS)
@pytest.mark.parametrize(
    ("action", "character_name"),
    list(zip(cycle(["wave_1", "bend_2", "kick_3"]), actlets_assets.list_characters())),
)
def test_framed_region_is_not_cropped_at_full_fill(action, character_name, framing):
    animation = retarget_file(get_starter_path(action), load_bundled_character(character_name), 4)
    for azimuth in (0, 90):
        assert compute_max_fill(animation, framing, fill=1, azimuth=azimuth) <= 1


@pytest.mark.parametrize("character_name", actlets_assets.list_characters())
def test_crown_is_inside_head_framing_at_default_fill(character_name):
    animation = retarget_file(get_starter_path("wave_1"), load_bundled_character(character_name), 4)
    assert compute_max_fill(animation, "head") <= 0.9


@pytest.mark.parametrize("framing", ["body", "head"])
@pytest.mark.parametrize("fill", [0.5, 0.9, 1.2])
def test_framed_region_reaches_fill(framing, fill):
    animation = retarget_file(get_starter_path("wave_1"), load_bundled_character("woman_petite"), 4)
    assert 0.85 * fill < compute_max_fill(animation, framing, fill=fill, focal_length=80) <= fill
