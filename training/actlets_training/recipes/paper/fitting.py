"""The actlets of one joint in one view: a linear SVM per distinct trajectory cluster."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score
from sklearn.svm import LinearSVC

from actlets_render.dataset.records import Clip

from ..job import MAX_EXAMPLE_TRAJECTORY_COUNT, ActletExample
from .clusters import compute_cluster_count, fit_clusters
from .samples import load_samples
from .settings import PaperSettings


@dataclass(frozen=True, eq=False)
class FittedActlet:
    """One row of an `ActletTable`, with the actlet's SVM and its example for the report."""

    joint: str
    view: str
    trajectory: np.ndarray  # (L, 2) in character heights
    cluster_size: int
    average_precision: float
    chance_precision: float
    weights: np.ndarray  # (hof.DESCRIPTOR_LENGTH,)
    bias: float
    example: ActletExample


@dataclass(frozen=True)
class ActletFitter:
    """Fits actlets to the samples that are cached in `sample_directory`."""

    sample_directory: Path
    train_clips: Sequence[Clip]
    holdout_clips: Sequence[Clip]
    settings: PaperSettings
    seed: int

    def fit_group(self, group: tuple[str, str]) -> tuple[int, list[FittedActlet]]:
        """Return the k-means cluster count and the actlets of a (joint, view) group."""
        joint, view = group
        settings = self.settings
        samples = load_samples(self.sample_directory, self.train_clips, joint, view)
        trajectories, descriptors = samples.trajectories, samples.descriptors
        cluster_count = compute_cluster_count(len(trajectories), settings)
        if not cluster_count:
            return cluster_count, []
        rng = np.random.default_rng([self.seed, zlib.crc32(f"{joint} {view}".encode())])
        clusters = fit_clusters(trajectories, cluster_count, settings, int(rng.integers(2**31)))
        is_distinct = np.isin(clusters.labels, clusters.distinct_indices)
        if self.holdout_clips:
            holdout_samples = load_samples(self.sample_directory, self.holdout_clips, joint, view)
            holdout_descriptors = holdout_samples.descriptors.astype(np.float32)
            holdout_labels = clusters.predict_labels(holdout_samples.trajectories)

        actlets = []
        for label in clusters.distinct_indices:
            member_indices = np.flatnonzero(clusters.labels == label)
            negative_candidates = np.flatnonzero(is_distinct & (clusters.labels != label))
            if len(member_indices) < settings.min_cluster_size or not len(negative_candidates):
                continue
            negative_indices = _sample_indices(
                negative_candidates, settings.max_negative_count, rng
            )
            weights, bias = fit_svm(
                descriptors[member_indices], descriptors[negative_indices], settings.svm_c
            )
            average_precision = chance_precision = np.nan
            if self.holdout_clips and (is_positive := holdout_labels == label).any():
                average_precision = average_precision_score(
                    is_positive, holdout_descriptors @ weights
                )
                chance_precision = is_positive.mean()
            centre = clusters.centres[label]
            nearest_index = member_indices[
                np.linalg.norm(trajectories[member_indices] - centre, axis=1).argmin()
            ]
            example_indices = _sample_indices(member_indices, MAX_EXAMPLE_TRAJECTORY_COUNT, rng)
            example = ActletExample(
                trajectories=trajectories[example_indices].reshape(len(example_indices), -1, 2),
                clip=self.train_clips[samples.clip_indices[nearest_index]],
                joint=joint,
                start_frame=int(samples.start_frames[nearest_index]),
                step_count=settings.trajectory_length,
                patch_size=settings.patch_size,
            )
            actlets.append(
                FittedActlet(
                    joint=joint,
                    view=view,
                    trajectory=centre.reshape(-1, 2),
                    cluster_size=len(member_indices),
                    average_precision=average_precision,
                    chance_precision=chance_precision,
                    weights=weights,
                    bias=bias,
                    example=example,
                )
            )
        return cluster_count, actlets


def fit_svm(positives: np.ndarray, negatives: np.ndarray, svm_c: float) -> tuple[np.ndarray, float]:
    """Fit a linear SVM to (n, D) and (m, D) descriptors. Return its (D,) weights and its bias."""
    descriptors = np.concatenate([positives, negatives], dtype=np.float64)
    labels = np.arange(len(descriptors)) < len(positives)
    # liblinear regularizes the bias, so the data is centred to keep the bias small.
    mean = descriptors.mean(axis=0)
    descriptors -= mean
    # In 90 dimensions the primal solver is faster than the dual, and nearly exact at tol=0.01.
    svm = LinearSVC(C=svm_c, class_weight="balanced", dual=False, tol=0.01, random_state=0)
    svm.fit(descriptors, labels)
    weights = svm.coef_[0]
    return weights.astype(np.float32), float(svm.intercept_[0] - weights @ mean)


def _sample_indices(indices: np.ndarray, max_count: int, rng: np.random.Generator) -> np.ndarray:
    return np.sort(rng.choice(indices, min(max_count, len(indices)), replace=False))
