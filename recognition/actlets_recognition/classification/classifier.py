"""The multi-channel video classifier: fitting on encoded clips, and prediction on video files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from actlets_common.errors import ActletsError
from actlets_common.logging import get_logger
from actlets_common.parallel.executor import Executor
from actlets_common.video.source import Video

from ..features.channels import Arrays, Channel, Clip
from ..features.extraction import CachedFeatures
from ..features.motion_detection import detect_changes, has_scene_motion, list_distinct_indices
from ..features.status import CHUNK_SECONDS, Status, compute_status
from ..features.windows import iterate_windows
from .calibration import compute_probabilities, fit_sharpness
from .kernel import KernelSvm
from .weighting import fit_kernel_svm, has_learned_weights

logger = get_logger(__name__)


class ModelError(ActletsError):
    """A model file is invalid, corrupt, or incompatible with this installation."""


@dataclass(frozen=True)
class Prediction:
    """The probability of each class in `scores`, and the most probable class in `label`.

    `label` is None unless `status` is "ok".
    """

    label: str | None
    scores: Mapping[str, float]
    status: Status

    @classmethod
    def from_probabilities(
        cls, classes: Sequence[str], probabilities: np.ndarray, status: Status
    ) -> Self:
        """Create a prediction from (classes,) probabilities that sum to 1."""
        scores = dict(zip(classes, probabilities.tolist(), strict=True))
        label = classes[int(probabilities.argmax())] if status == "ok" else None
        return cls(label, scores, status)


def serialize_prediction(video_path: Path, prediction: Prediction) -> dict[str, object]:
    """Return the JSON record that `actlets predict --json` prints for `video_path`."""
    return {
        "video": str(video_path),
        "label": prediction.label,
        "status": prediction.status,
        "scores": dict(prediction.scores),
    }


@dataclass(frozen=True, eq=False)
class FittedChannel:
    """A channel with its learned codebook and its (clips, dimensions) training vectors."""

    channel: Channel
    codebook: Arrays
    training_vectors: np.ndarray

    @classmethod
    def fit(cls, channel: Channel, features: CachedFeatures, seed: int) -> Self:
        """Learn the codebook from the training clips' `features`, and encode those clips."""
        codebook = channel.learn(features, seed)
        vectors = features.encode_clips(channel, codebook)
        # The model file stores float16; rounding here makes a reloaded model give equal scores.
        vectors[:] = vectors.astype(np.float16)
        return cls(channel, codebook, vectors)

    @property
    def vector_length(self) -> int:
        return self.training_vectors.shape[1]

    def compute_distances(self, vectors: np.ndarray) -> np.ndarray:
        """Return the (clips, training clips) distances of (clips, dimensions) `vectors`."""
        return self.channel.distances(vectors, self.training_vectors)


@dataclass(frozen=True, eq=False)
class ClipEncoder:
    """The part of a classifier that is sent to workers: it omits the training vectors."""

    # (channel, codebook, vector length) for each channel.
    channels: Sequence[tuple[Channel, Arrays, int]]
    model_name: str

    def encode_clip(self, clip: Clip) -> list[np.ndarray]:
        """Return one (dimensions,) float32 vector per channel."""
        vectors = []
        for channel, codebook, vector_length in self.channels:
            features = channel.extract(clip)
            try:
                with np.errstate(all="ignore"):
                    vector = channel.encode(features, codebook)
                _validate_vector(vector, vector_length)
            except (IndexError, KeyError, ValueError) as error:
                raise ModelError(
                    f"{self.model_name}: the model is corrupt (channel {channel.name!r}: {error})"
                ) from error
            vectors.append(vector.astype(np.float32))
        return vectors


@dataclass(frozen=True, eq=False)
class Classifier:
    """A calibrated kernel SVM over one or more fitted channels."""

    channels: Sequence[FittedChannel]
    svm: KernelSvm
    # Inverse temperature of the softmax over the SVM scores.
    sharpness: float
    # Prefix of error messages: the file path, if the model was loaded from a file.
    model_name: str = "the model"

    @classmethod
    def fit(cls, channels: Sequence[FittedChannel], labels: np.ndarray, groups: np.ndarray) -> Self:
        """Fit and calibrate the SVM. `labels` and `groups` are (training clips,)."""
        distances = [
            fitted_channel.compute_distances(fitted_channel.training_vectors)
            for fitted_channel in channels
        ]
        is_weighted = has_learned_weights([fitted_channel.channel for fitted_channel in channels])
        svm = fit_kernel_svm(distances, labels, groups, weighted=is_weighted)
        return cls(channels, svm, fit_sharpness(distances, labels, groups, weighted=is_weighted))

    @property
    def classes(self) -> list[str]:
        return self.svm.classes.tolist()

    @property
    def encoder(self) -> ClipEncoder:
        channels = [
            (fitted_channel.channel, fitted_channel.codebook, fitted_channel.vector_length)
            for fitted_channel in self.channels
        ]
        return ClipEncoder(channels, self.model_name)

    def predict_probabilities(self, clip_vectors: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
        """Return (clips, classes) probabilities. `clip_vectors` is indexed [clip][channel]."""
        channel_vectors = zip(*clip_vectors, strict=True)
        distances = [
            fitted_channel.compute_distances(np.stack(vectors))
            for fitted_channel, vectors in zip(self.channels, channel_vectors, strict=True)
        ]
        return compute_probabilities(self.svm.compute_scores(distances), self.sharpness)

    def predict(
        self, video_paths: Sequence[Path], executor: Executor
    ) -> dict[Path, Prediction | ActletsError]:
        """Return the prediction or the read error for each video, in input order."""
        results: dict[Path, Prediction | ActletsError] = {}
        encode_video = partial(_encode_video, self.encoder)
        unique_paths = list(dict.fromkeys(video_paths))
        for path, encoding_result in executor.map(encode_video, unique_paths, description="Videos"):
            if isinstance(encoding_result, ModelError):
                raise encoding_result
            if isinstance(encoding_result, ActletsError):
                results[path] = encoding_result
                continue
            for warning in encoding_result.warnings:
                logger.warning("%s", warning)
            chunk_probabilities = self.predict_probabilities(encoding_result.chunk_vectors)
            probabilities = np.average(
                chunk_probabilities, axis=0, weights=encoding_result.chunk_weights
            )
            results[path] = Prediction.from_probabilities(
                self.classes, probabilities, encoding_result.status
            )
        return results


@dataclass(frozen=True, eq=False)
class _EncodedVideo:
    chunk_vectors: list[list[np.ndarray]]  # indexed [chunk][channel]
    chunk_weights: np.ndarray
    status: Status
    warnings: list[str]


def _encode_video(encoder: ClipEncoder, video_path: Path) -> _EncodedVideo:
    """Encode a video in chunks, each weighted by its number of frames with motion."""
    video = Video(video_path)
    chunk_vectors, motion_frame_counts = [], []
    duration_seconds, distinct_frame_count = 0.0, 0
    try:
        for chunk in iterate_windows(video, CHUNK_SECONDS, CHUNK_SECONDS):
            chunk_vectors.append(encoder.encode_clip(chunk))
            frames, fps = chunk.sample_frames()
            duration_seconds += len(frames) / fps
            distinct_frame_count += len(list_distinct_indices(frames))
            if not has_scene_motion(frames, fps):
                motion_frame_counts.append(0)
            elif duration_seconds < CHUNK_SECONDS:  # The weight of the only chunk is irrelevant.
                motion_frame_counts.append(len(frames))
            else:
                motion_frame_counts.append(max(1, int(detect_changes(frames, fps).sum())))
    except OSError as error:
        raise ActletsError(f"{video_path}: cannot be read ({error.strerror})") from error
    status = compute_status(duration_seconds, distinct_frame_count, any(motion_frame_counts))
    chunk_weights = np.add(motion_frame_counts, 1e-6)
    return _EncodedVideo(chunk_vectors, chunk_weights, status, list(video.warnings))


def _validate_vector(vector: np.ndarray, expected_length: int) -> None:
    if vector.shape != (expected_length,):
        raise ValueError(f"expected a vector of shape ({expected_length},), got {vector.shape}")
    if not np.isfinite(vector).all():
        raise ValueError("the encoded vector contains NaN or infinity")
