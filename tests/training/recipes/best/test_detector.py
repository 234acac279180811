from dataclasses import replace

import numpy as np
import pytest

from actlets_training.bank import Bank, BankError
from actlets_training.recipes import open_detector
from tests.support.synthetic_datasets import make_translating_frames


@pytest.fixture(scope="module")
def bank():
    return Bank.pretrained("best")


def test_every_actlet_is_scored_in_evenly_spaced_spans(bank):
    spans = list(open_detector(bank).responses(make_translating_frames((1, 0), 36)))
    expected_ranges = [(start, start + 4) for start in range(0, 36, 4)]
    assert [(span.start, span.stop) for span in spans] == expected_ranges
    assert spans[0].scores.shape == (len(spans[0].centres), len(bank.actlets))
    assert spans[0].centres.max(axis=0) == pytest.approx([1, 1], abs=0.06)


def test_weights_of_wrong_shape_are_rejected(bank):
    parameters = {**bank.parameters, "fine2_weights": np.zeros(3, np.float32)}
    with pytest.raises(BankError, match=r"best\.bank.*fine2_weights"):
        open_detector(replace(bank, parameters=parameters))


def test_weights_that_overflow_are_rejected(bank):
    parameters = {name: values * np.float32(1e9) for name, values in bank.parameters.items()}
    with pytest.raises(BankError, match=r"best\.bank.*too large"):
        open_detector(replace(bank, parameters=parameters))
