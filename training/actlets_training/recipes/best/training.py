"""The training pipeline of the `best` recipe: volumes, trajectory clusters, then the network."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from actlets_common.errors import DatasetError
from actlets_common.extras import require_extra

from ...bank import ActletTable
from ...data.holdout import split_clips
from ...features.motion_volume import FPS
from ..job import (
    MAX_EXAMPLE_TRAJECTORY_COUNT,
    ActletExample,
    RecipeOutput,
    TrainingJob,
    hash_settings,
    map_clips,
)
from .batches import BatchSampler
from .clusters import Clusters, fit_clusters
from .network import Network
from .precision import evaluate_actlets
from .samples import Sample, create_sample
from .settings import JOINT_TYPE_INDICES, JOINT_TYPES, JOINTS, TRAJECTORY_LENGTH, BestSettings

# Accuracy grows with the number of training motions, so few are held out.
_MOTIONS_PER_HOLDOUT = 20
# In character heights.
_EXAMPLE_PATCH_SIZE = 0.5
_SMALL_DATASET_MINUTES = 30


def train_actlets(job: TrainingJob, settings: BestSettings | None = None) -> RecipeOutput:
    """Train the network on `job.dataset`, and evaluate it on held-out clips."""
    require_extra("train", "training by the recipe 'best' (unlike --recipe paper)")
    from .fitting import fit_network

    settings = settings or BestSettings()
    samples, failures = collect_samples(job)
    if not samples:
        raise DatasetError(
            f"{job.dataset.directory}: no training samples. Training requires a readable clip of "
            f"over {(TRAJECTORY_LENGTH + 2) / FPS:.1f} s with the character inside the image."
        )
    clips = [sample.clip for sample in samples.values()]
    train_clips, holdout_clips = split_clips(clips, job.seed, _MOTIONS_PER_HOLDOUT)
    train_samples = [samples[clip.id] for clip in train_clips]
    clusters = fit_clusters(train_samples, settings.cluster_count, job.seed)
    parameters = fit_network(
        BatchSampler(train_samples, clusters, settings, job.seed),
        settings,
        job.checkpoint_directory / f"network-{hash_settings(settings)}.safetensors",
        seed=job.seed,
        thread_count=job.thread_count,
    )
    average_precision, chance_precision = evaluate_actlets(
        Network(settings, parameters), clusters, [samples[clip.id] for clip in holdout_clips]
    )
    summaries = _summarize_clusters(train_samples, clusters, job.seed)
    examples, mean_trajectories, cluster_sizes = zip(*summaries, strict=True)
    actlets = ActletTable(
        joint=np.repeat(JOINT_TYPES, settings.cluster_count),
        view=np.full(len(examples), "any"),
        trajectory=np.array(mean_trajectories, np.float32),
        cluster_size=np.array(cluster_sizes),
        average_precision=average_precision.ravel(),
        chance_precision=chance_precision.ravel(),
    )
    notes = []
    duration_minutes = sum(clip.frames / clip.fps for clip in clips) / 60
    if duration_minutes < _SMALL_DATASET_MINUTES:
        notes.append(
            f"The dataset is small for this recipe: {duration_minutes:.1f} minutes of video. "
            "The pretrained bank will be more accurate."
        )
    if unused_count := len(job.dataset.clips) - len(failures) - len(clips):
        notes.append(
            f"Clips that are too short or have no joint inside the image, and were not used: "
            f"{unused_count}."
        )
    return RecipeOutput(
        settings=settings,
        actlets=actlets,
        parameters=parameters,
        examples=examples,
        train_clips=train_clips,
        holdout_clips=holdout_clips,
        failures=failures,
        notes=notes,
    )


def collect_samples(job: TrainingJob) -> tuple[dict[str, Sample], list[str]]:
    """Return the samples that have a valid joint, by clip ID, and the errors of failed clips."""
    volume_directory = job.checkpoint_directory / "volumes"
    samples, failures = map_clips(
        job, partial(create_sample, volume_directory=volume_directory, seed=job.seed)
    )
    valid_samples = {
        clip_id: sample for clip_id, sample in samples.items() if sample.is_valid.any()
    }
    return valid_samples, failures


def _summarize_clusters(
    samples: Sequence[Sample], clusters: Clusters, seed: int
) -> Iterator[tuple[ActletExample | None, np.ndarray, int]]:
    """Yield the example, the (L, 2) mean trajectory and the member count of every cluster."""
    assignments = []
    for sample_index, sample in enumerate(samples):
        step_indices, joint_indices = np.nonzero(sample.is_valid)
        distances = clusters.compute_squared_distances(sample.trajectories)[
            step_indices, joint_indices
        ]
        labels, min_distances = distances.argmin(axis=1), distances.min(axis=1)
        assignments.append(
            (
                np.full(len(step_indices), sample_index),
                step_indices,
                joint_indices,
                labels,
                min_distances,
            )
        )
    sample_indices, step_indices, joint_indices, labels, min_distances = map(
        np.concatenate, zip(*assignments, strict=True)
    )
    trajectories = np.concatenate([sample.trajectories[sample.is_valid] for sample in samples])
    type_indices = np.array(JOINT_TYPE_INDICES)[joint_indices]
    rng = np.random.default_rng(seed)
    for type_index, label in np.ndindex(clusters.centres.shape[:2]):
        member_indices = np.flatnonzero((type_indices == type_index) & (labels == label))
        if not len(member_indices):
            yield None, clusters.decode_centre(type_index, label), 0
            continue
        nearest_index = member_indices[min_distances[member_indices].argmin()]
        sample = samples[sample_indices[nearest_index]]
        example = ActletExample(
            trajectories=trajectories[
                rng.permutation(member_indices)[:MAX_EXAMPLE_TRAJECTORY_COUNT]
            ],
            clip=sample.clip,
            joint=JOINTS[joint_indices[nearest_index]],
            start_frame=sample.get_start_frame(step_indices[nearest_index]),
            step_count=int(TRAJECTORY_LENGTH * sample.clip.fps / FPS) or TRAJECTORY_LENGTH,
            patch_size=_EXAMPLE_PATCH_SIZE,
        )
        yield example, trajectories[member_indices].mean(axis=0), len(member_indices)
