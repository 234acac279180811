"""scikit-learn estimators whose input `X` is a list of video paths."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from actlets_common.logging import get_logger
from actlets_common.parallel.factory import open_executor

from ..features.cache import open_feature_cache
from ..features.channels import Arrays, Channel
from ..features.extraction import CachedFeatures, ClipSource, extract_features
from ..features.selection import resolve_channels
from ..features.status import StatusChannel
from ..grouping.videos import group_videos
from .classifier import Classifier, FittedChannel

logger = get_logger(__name__)


class _VideoEstimator(BaseEstimator):
    def __init__(
        self,
        *,
        bank: str | Path | None = None,
        recipe: str | None = None,
        channels: Sequence[str] | None = None,
        appearance_model: str | None = None,
        n_jobs: int | None = None,
        cache: bool = True,
        random_state: int = 0,
    ) -> None:
        self.bank = bank
        self.recipe = recipe
        self.channels = channels
        self.appearance_model = appearance_model
        self.n_jobs = n_jobs
        self.cache = cache
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.one_d_array = tags.input_tags.string = True
        return tags

    def _get_worker_count(self) -> int | None:
        job_count = self.n_jobs or 1
        return None if job_count < 0 else job_count

    def _fit_channels(self, X: Any, default_channels: Sequence[str] | None) -> list[FittedChannel]:
        channels = resolve_channels(
            default_channels if self.channels is None else self.channels,
            recipe=self.recipe,
            bank=self.bank,
            appearance_model=self.appearance_model,
        )
        with self._extract_features(X, channels) as channel_features:
            return [
                FittedChannel.fit(channel, features, self.random_state)
                for channel, features in zip(channels, channel_features, strict=True)
            ]

    @contextmanager
    def _extract_features(
        self, X: Any, channels: Sequence[Channel]
    ) -> Iterator[list[CachedFeatures]]:
        """Yield the features of `X` for each channel. They are readable until the context exits."""
        paths = np.asarray(X, object)
        if not paths.size or paths.shape[1:] not in ((), (1,)) or not paths.ndim:
            raise ValueError(f"X must be a non-empty list of video paths, got shape {paths.shape}")
        sources = [ClipSource(Path(path)) for path in paths.ravel()]
        with (
            open_executor(self._get_worker_count()) as executor,
            open_feature_cache(executor, persistent=self.cache) as feature_cache,
        ):
            extraction = extract_features(sources, channels, feature_cache, executor)
            if extraction.failures:
                raise next(iter(extraction.failures.values()))
            yield [extraction.get_features(channel, sources) for channel in channels]


class ActletTransformer(TransformerMixin, _VideoEstimator):
    """Encode videos as the concatenated vectors of `channels` (by default, `actlet` only).

    Features are cached by file content, so cross-validation and parameter searches decode each
    video once. `n_jobs` is the number of worker processes: 1 by default, or -1 for one per core.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the channels' codebooks from the video paths `X`. `y` is ignored."""
        fitted_channels = self._fit_channels(X, default_channels=["actlet"])
        self.channels_ = [
            (fitted_channel.channel, fitted_channel.codebook) for fitted_channel in fitted_channels
        ]
        self.vector_lengths_ = [fitted_channel.vector_length for fitted_channel in fitted_channels]
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return the (videos, features) float32 matrix for the video paths `X`."""
        check_is_fitted(self)
        with self._extract_features(X, [channel for channel, _ in self.channels_]) as features:
            return np.hstack(_encode_videos(self.channels_, features))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the (features,) column names, each a channel name followed by an index."""
        check_is_fitted(self)
        feature_names = [
            f"{channel.name}{index}"
            for (channel, _), vector_length in zip(
                self.channels_, self.vector_lengths_, strict=True
            )
            for index in range(vector_length)
        ]
        return np.array(feature_names, object)


class ActletClassifier(ClassifierMixin, _VideoEstimator):
    """The classifier of `actlets fit`. `channels` defaults to the recipe's channels.

    The parameters are those of `ActletTransformer`. As scikit-learn requires, every video gets a
    class; `predict_status` identifies the videos to which `actlets.predict` gives no label.
    """

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit on the video paths `X` and the (videos,) labels `y`.

        `groups` identifies each video's actor or source, for channel weighting and calibration.
        Copies and clips of one recording are also grouped by content.
        """
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        check_consistent_length(X, y, groups)
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise ValueError(f"y must contain at least 2 classes, got {len(classes)}")
        fitted_channels = self._fit_channels(X, default_channels=None)
        groups = group_videos(X, y, groups, workers=self._get_worker_count(), cache=self.cache)
        self.classifier_ = Classifier.fit(fitted_channels, labels, groups)
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return (videos, classes) probabilities, with columns in the order of `classes_`."""
        check_is_fitted(self)
        channels = [
            (fitted_channel.channel, fitted_channel.codebook)
            for fitted_channel in self.classifier_.channels
        ]
        extracted_channels = [*(channel for channel, _ in channels), StatusChannel()]
        with self._extract_features(X, extracted_channels) as (*features, status_features):
            clip_vectors = list(zip(*_encode_videos(channels, features), strict=True))
            for path, arrays in zip(np.asarray(X, object).ravel(), status_features, strict=True):
                if (status := StatusChannel.get_status(arrays)) != "ok":
                    logger.warning(
                        "%s: status=%s, so the predicted class is arbitrary", path, status
                    )
        return self.classifier_.predict_probabilities(clip_vectors)

    def predict(self, X: Any) -> np.ndarray:
        """Return the (videos,) most probable labels."""
        class_indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[class_indices]

    def predict_status(self, X: Any) -> np.ndarray:
        """Return the (videos,) statuses: "ok", "no_motion" or "too_short"."""
        check_is_fitted(self)
        with self._extract_features(X, [StatusChannel()]) as (features,):
            return np.array(list(map(StatusChannel.get_status, features)))


def _encode_videos(
    channels: Sequence[tuple[Channel, Arrays]], channel_features: Sequence[CachedFeatures]
) -> list[np.ndarray]:
    """Return one (videos, dimensions) matrix per (channel, codebook) pair."""
    return [
        features.encode_clips(channel, codebook)
        for (channel, codebook), features in zip(channels, channel_features, strict=True)
    ]
