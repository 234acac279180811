"""The actlet channel: each actlet's maximum score in each cell of a spatio-temporal grid."""

from collections.abc import Mapping
from typing import override

from actlets_common.errors import ActletsError
from actlets_training.bank import Bank
from actlets_training.recipes import open_detector
from actlets_training.recipes.protocols import FeatureMapDetector

from ..clip import Clip
from ._grid import GRID_CELL_COUNTS, compute_grid_maxima
from .base import Arrays, Channel, ChannelOptions


class ActletChannel(Channel):
    """Max pooling over a grid of `cells` cells. `random_seed` selects a random-weight control."""

    name = "actlet"

    def __init__(self, bank: Bank, *, cells: int = 192, random_seed: int | None = None) -> None:
        if cells not in GRID_CELL_COUNTS:
            raise ActletsError(f"cells must be 192 or 24, got {cells}")
        detector = open_detector(bank)
        self._detector = detector if random_seed is None else detector.create_untrained(random_seed)
        self._cell_count = cells
        self._settings = {
            "revision": 1,
            "bank": bank.compute_digest(),
            "cells": cells,
            "random_seed": random_seed,
        }

    @override
    def settings(self) -> Mapping[str, object]:
        return self._settings

    @override
    def extract(self, clip: Clip) -> Arrays:
        detector = self._detector
        # Stored models were fitted with standard letterboxes. Larger bars shrink the person.
        trim = not clip.video.black_bars.is_standard_letterbox
        frames = clip.frames(height=detector.frame_height, fps=detector.fps, trim=trim)
        return {"vector": compute_grid_maxima(detector.responses(frames), self._cell_count).ravel()}


def create(options: ChannelOptions) -> Channel:
    """Create the neural channel if the detector has feature maps, otherwise the grid channel."""
    if isinstance(open_detector(options.bank), FeatureMapDetector):
        from ._neural import NeuralActletChannel  # Imports SciPy, which the grid does not need.

        return NeuralActletChannel(options.bank)
    return ActletChannel(options.bank)
