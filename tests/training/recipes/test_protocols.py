import numpy as np
import pytest

from actlets_training.bank import Bank
from actlets_training.features.motion_volume import compute_motion_volume
from actlets_training.recipes import open_detector
from actlets_training.recipes.protocols import FeatureMapDetector
from tests.support.synthetic_bodies import make_translating_tile_frames

FRAMES = make_translating_tile_frames((1, 0))


@pytest.mark.parametrize(("recipe", "expected_has_maps"), [("best", True), ("paper", False)])
def test_only_best_recipe_provides_feature_maps(recipe, expected_has_maps):
    detector = open_detector(Bank.pretrained(recipe))
    assert isinstance(detector, FeatureMapDetector) == expected_has_maps
    assert isinstance(detector.create_untrained(seed=0), FeatureMapDetector) == expected_has_maps


def test_feature_maps_have_documented_shapes():
    detector, volume = open_detector(Bank.pretrained("best")), compute_motion_volume(FRAMES)
    (feature_maps,) = detector.compute_feature_maps(volume)
    assert np.array_equal(feature_maps.volume, volume)
    assert (volume.shape[:3], detector.output_stride) == ((8, 30, 40), 2)
    assert feature_maps.joint_probabilities.shape == (4, 15, 20, 7)
    assert feature_maps.features.shape == (4, 8, 10, detector.feature_count)


@pytest.mark.parametrize(
    ("recipe", "expected_frame", "expected_anchor"), [("best", 1, [1, 0]), ("paper", 7.5, [2, 1])]
)
def test_reference_frame_and_anchor(recipe, expected_frame, expected_anchor):
    detector = open_detector(Bank.pretrained(recipe))
    assert detector.get_reference_frame(next(detector.responses(FRAMES))) == expected_frame
    paths = np.array([[[0.0, 0], [1, 0], [5, 3]]])
    assert detector.compute_anchors(paths).tolist() == [expected_anchor]
