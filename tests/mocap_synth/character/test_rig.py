import numpy as np
import pytest

import actlets_assets
from mocap_synth.character.joints import compute_joint_anchors
from mocap_synth.character.rig import Rig, to_character
from tests.support.rendering import load_bundled_character


@pytest.mark.parametrize("name", actlets_assets.list_characters())
def test_rig_with_generic_names_and_detached_limbs_is_reconstructed(name):
    original_character = load_bundled_character(name)
    names = tuple(f"Bone.{index}" for index in range(len(original_character.heads)))
    limb_roots = {limb.root for limb in original_character.body.arms + original_character.body.legs}
    parents = tuple(
        -1 if bone in limb_roots else parent
        for bone, parent in enumerate(original_character.parents)
    )
    converted_character, _ = to_character(
        Rig(names, parents, original_character.heads, original_character.baked_lods[0]), {}
    )
    actual, expected = (
        compute_joint_anchors(character)[1] - character.heads[0]
        for character in (converted_character, original_character)
    )
    np.testing.assert_allclose(actual[:15], expected[:15], atol=0.003)
    assert np.linalg.norm(actual - expected, axis=1).max() < 0.05
