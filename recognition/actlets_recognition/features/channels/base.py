"""The channel interface: a mapping from clips to vectors, and a distance between vectors."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from actlets_training.bank import Bank

from ..clip import Clip
from ..distances import compute_euclidean_distances

# Plain named arrays, so that caches and models are stored without pickle.
type Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class ChannelOptions:
    """The user's options, passed to each channel module's `create`."""

    bank: Bank
    appearance_model: str | None = None


class Channel(ABC):
    """Base class of feature channels.

    A channel without a codebook implements only `settings` and an `extract` that returns an array
    named "vector". Channels are pickled and sent to worker processes with each clip.
    """

    # The channel's key in results, and the name of its module.
    name: ClassVar[str]
    # Whether `learn` is implemented. If False, all folds share one set of vectors.
    learns: ClassVar[bool] = False
    # Whether a kernel that includes this channel learns its weights, unlike the paper's kernel.
    weighted: ClassVar[bool] = False
    # If False, the accuracy without this channel is also reported.
    is_motion: ClassVar[bool] = True

    @abstractmethod
    def settings(self) -> Mapping[str, object]:
        """Return every parameter that affects `extract`, as JSON values.

        They key the feature cache, and models store them and compare them on load. Include a
        digest of any weights, and a revision number to increment when the output changes.
        """

    @abstractmethod
    def extract(self, clip: Clip) -> Arrays:
        """Compute the features of `clip`. They must be finite, even for two identical frames."""

    def get_learning_settings(self) -> Mapping[str, object]:
        """Return every parameter that affects `learn`, `encode` or `distances`, as JSON values."""
        return {}

    def learn(self, features: Sequence[Arrays], seed: int) -> Arrays:
        """Learn a codebook from unlabelled training clips. Indexing `features` reads from disk."""
        return {}

    def encode(self, features: Arrays, codebook: Arrays) -> np.ndarray:
        """Encode one clip's features as a (D,) vector. D must be the same for all clips."""
        return features["vector"]

    def distances(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Compute the (M, N) distances between the rows of `a` (M, D) and `b` (N, D).

        Entry (i, j) must depend only on `a[i]` and `b[j]`.
        """
        return compute_euclidean_distances(a, b)
