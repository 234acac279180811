import numpy as np

from actlets_recognition.features.channels._neural import compute_moment_vector
from actlets_training.bank import Bank
from actlets_training.features.motion_volume import compute_motion_volume, mirror_volume
from actlets_training.recipes import open_detector
from tests.support.synthetic_bodies import make_translating_tile_frames


def test_mirrored_motion_is_distinct_but_nearer_than_perpendicular_motion():
    detector = open_detector(Bank.pretrained("best"))
    horizontal_volume = compute_motion_volume(make_translating_tile_frames((1, 0)))
    vertical_volume = compute_motion_volume(make_translating_tile_frames((0, 1)))
    vector = compute_moment_vector(detector, horizontal_volume)
    mirror_distance, vertical_distance = (
        np.linalg.norm(compute_moment_vector(detector, volume) - vector)
        for volume in (mirror_volume(horizontal_volume), vertical_volume)
    )
    assert 0.05 < mirror_distance < 0.5 * vertical_distance
