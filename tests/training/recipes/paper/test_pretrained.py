import numpy as np
import pytest

from actlets_training.bank import Bank
from actlets_training.recipes import open_detector
from actlets_training.recipes.paper.settings import JOINTS, PaperSettings
from tests.support.synthetic_bodies import make_translating_tile_frames


@pytest.fixture(scope="module")
def bank():
    return Bank.pretrained("paper")


def test_bank_has_default_settings_and_exceeds_chance(bank):
    assert bank.settings == PaperSettings().to_dict()
    assert len(bank.provenance.train_clip_ids + bank.provenance.holdout_clip_ids) == 130
    assert set(bank.actlets.joint) == set(JOINTS)
    assert bank.actlets.cluster_size.min() >= 50
    precision, chance_precision = bank.actlets.compute_mean_precision()
    assert precision > 5 * chance_precision


@pytest.mark.parametrize("direction", [(1, 0), (-1, 0), (0, 1), (0, -1)])
def test_top_actlets_match_motion_direction(bank, direction):
    (responses,) = open_detector(bank).responses(make_translating_tile_frames(direction, 16))
    top_indices = np.argsort(responses.scores.max(axis=0))[-10:]
    displacement = bank.actlets.trajectory[top_indices].sum(axis=(0, 1))
    assert displacement @ direction > 0.8 * np.linalg.norm(displacement)
