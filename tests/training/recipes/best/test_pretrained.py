from pathlib import Path

import numpy as np
import pytest

import actlets
from actlets_assets import ASSET_DIRECTORY
from actlets_render.config.loading import load_config
from actlets_training.bank import Bank
from actlets_training.recipes import open_detector
from actlets_training.recipes.best.settings import BestSettings
from tests.support.synthetic_bodies import make_translating_tile_frames

BANK_DIRECTORY = ASSET_DIRECTORY / "banks"


@pytest.fixture(scope="module")
def bank():
    return Bank.pretrained("best")


def test_bank_matches_bundled_config_and_default_settings(bank):
    assert bank.settings == BestSettings().to_dict()
    config = load_config(BANK_DIRECTORY / "best.yaml", (), {"motions": Path()})
    expected_config, actual_config = config.model_dump(mode="json"), bank.provenance.dataset_config
    for key in actual_config.keys() - {"motions"}:
        assert actual_config[key] == expected_config[key], key
    assert (BANK_DIRECTORY / "best.bank").stat().st_size < 10**7
    precision, chance_precision = bank.actlets.compute_mean_precision()
    assert precision > 10 * chance_precision


def test_top_pelvis_actlet_matches_position_and_direction_of_walk(bank, tmp_path):
    settings = {"sampling": "views", "views": ["left", "right"], "camera": {"motion": ["still"]}}
    actlets.render(out=tmp_path, select="*walk_1", max_seconds=1.5, workers=1, **settings)
    dataset, detector = actlets.Dataset.open(tmp_path), open_detector(bank)
    pelvis_actlets = np.flatnonzero(bank.actlets.joint == "pelvis")
    assert len(dataset.clips) == 2
    for clip in dataset.clips:
        frames = dataset.video(clip).frames(height=detector.frame_height, fps=detector.fps)
        responses = list(detector.responses(frames))[2]
        scores, tracks = responses.scores[:, pelvis_actlets], dataset.tracks(clip)
        position_index, actlet_index = np.unravel_index(scores.argmax(), scores.shape)
        pelvis_track = tracks.joints_2d[:, list(tracks.joint_names).index("pelvis")] / (320, 240)
        expected_centre = pelvis_track[round(responses.start * clip.fps / detector.fps)]
        assert scores.max() > 0
        assert responses.centres[position_index] == pytest.approx(expected_centre, abs=0.08)
        displacement = bank.actlets.trajectory[pelvis_actlets[actlet_index]].sum(axis=0)
        expected_sign = np.sign(pelvis_track[-1, 0] - pelvis_track[0, 0])
        assert displacement[0] * expected_sign > 0.8 * np.linalg.norm(displacement)


@pytest.mark.parametrize("direction", [(1, 0), (-1, 0), (0, 1), (0, -1)])
def test_translating_tile_gets_low_scores(bank, direction):
    responses = list(open_detector(bank).responses(make_translating_tile_frames(direction)))[2]
    assert responses.scores.max() < np.log(2)  # twice the detection threshold
