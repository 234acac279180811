"""Banks in every released format must stay readable. Never regenerate the fixtures."""

from pathlib import Path

import numpy as np
import pytest

from actlets_training.bank import Bank
from actlets_training.recipes import open_detector

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "fixtures" / "banks"


def generate_moving_square_frames():
    y, x = np.mgrid[:120, :160]
    square = (128 + 100 * np.sin(x / 2 + y / 3))[:40, :40]
    for index in range(24):
        frame = 128 + 50 * np.sin(x / 3) * np.cos(y / 4)
        frame[40:80, 40 + 2 * index : 80 + 2 * index] = square
        yield frame.astype(np.uint8)


# The reference scores come from the version that wrote the banks.
@pytest.mark.parametrize(
    ("recipe", "expected_member_count", "expected_shape", "expected_maxima", "expected_means"),
    [
        ("paper", 165, (3, 440, 6), [0.087, 0.059, 0.194, 0.44], [-0.024, 0.024, 0.075, -0.075]),
        (
            "best",
            1272,
            (6, 300, 14),
            [-1.927, -1.833, -1.682, -0.959],
            [-2.196, -3.131, -3.144, -1.388],
        ),
    ],
)
def test_format_1_gives_reference_scores(
    recipe, expected_member_count, expected_shape, expected_maxima, expected_means
):
    bank = Bank.load(FIXTURE_DIRECTORY / f"{recipe}-1.bank")
    assert (bank.recipe, bank.actlets.cluster_size.sum()) == (recipe, expected_member_count)
    responses = open_detector(bank).responses(generate_moving_square_frames())
    scores = np.array([response.scores for response in responses])
    assert scores.shape == expected_shape
    assert scores.max(axis=(0, 1))[:4] == pytest.approx(expected_maxima, abs=0.02)
    assert scores.mean(axis=(0, 1))[:4] == pytest.approx(expected_means, abs=0.01)
