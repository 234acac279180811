"""Reservoir sampling of descriptors for codebook learning."""

from collections.abc import Iterable

import numpy as np


def sample_rows(arrays: Iterable[np.ndarray], sample_count: int, seed: int) -> np.ndarray:
    """Sample up to `sample_count` rows, uniformly and without replacement, in bounded memory.

    `arrays` yields one or more (N_i, D) arrays and is read once. Returns (<= sample_count, D).
    """
    rng = np.random.default_rng(seed)
    row_batches: list[np.ndarray] = []
    key_batches: list[np.ndarray] = []

    def prune_reservoir() -> None:
        """Keep the rows with the lowest random keys."""
        keys = np.concatenate(key_batches)
        indices = np.argsort(keys)[:sample_count]
        row_batches[:], key_batches[:] = [np.concatenate(row_batches)[indices]], [keys[indices]]

    row_count = 0
    for array in arrays:
        row_batches.append(array)
        key_batches.append(rng.random(len(array)))
        row_count += len(array)
        if row_count > 2 * sample_count:
            prune_reservoir()
            row_count = sample_count
    prune_reservoir()
    return row_batches[0]
