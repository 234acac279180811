"""The training pipeline of the `paper` recipe: samples, then actlets for every joint and view."""

from collections.abc import Sequence
from copy import replace
from functools import partial

import numpy as np

from actlets_common.errors import DatasetError
from actlets_common.parallel.executor import unwrap_result

from ...bank import ActletTable
from ...data.holdout import split_clips
from ...data.trajectories import is_near_side
from ..job import RecipeOutput, TrainingJob, hash_settings, map_clips
from .clusters import compute_min_cluster_size
from .fitting import ActletFitter, FittedActlet
from .samples import cache_samples
from .settings import ACTLET_VIEWS, JOINTS, PaperSettings

JOINT_VIEW_GROUPS = [
    (joint, view) for view in ACTLET_VIEWS for joint in JOINTS if is_near_side(joint, view)
]


def train_actlets(job: TrainingJob) -> RecipeOutput:
    """Fit linear actlets to `job.dataset`, and evaluate them on held-out clips."""
    dataset = job.dataset
    default_settings = PaperSettings(fps=dataset.clips[0].fps)
    sample_directory = job.checkpoint_directory / hash_settings(default_settings)
    sample_counts, failures = map_clips(
        job, partial(cache_samples, settings=default_settings, directory=sample_directory)
    )
    clips = [
        clip for clip in dataset.clips if clip.id in sample_counts and sample_counts[clip.id].any()
    ]
    if not clips:
        raise DatasetError(
            f"{dataset.directory}: no training samples. Training requires a readable clip of over "
            f"{default_settings.trajectory_length} frames with the character inside the image."
        )
    train_clips, holdout_clips = split_clips(clips, job.seed)
    counts_by_joint = np.sum([sample_counts[clip.id] for clip in train_clips], axis=0)
    min_cluster_size = compute_min_cluster_size(int(counts_by_joint.max()), default_settings)
    settings = replace(default_settings, min_cluster_size=min_cluster_size)

    fitter = ActletFitter(sample_directory, train_clips, holdout_clips, settings, job.seed)
    cluster_counts: list[int] = []
    actlets: list[FittedActlet] = []
    for _, result in job.executor.map(fitter.fit_group, JOINT_VIEW_GROUPS, description="Fitting"):
        cluster_count, group_actlets = unwrap_result(result)
        cluster_counts.append(cluster_count)
        actlets += group_actlets
    if not actlets:
        raise DatasetError(
            f"{dataset.directory}: too little motion to form two trajectory clusters. "
            "Render more or longer motions."
        )

    notes = _describe_small_dataset(cluster_counts, settings, default_settings)
    if unused_count := len(sample_counts) - len(clips):
        notes.append(
            "Clips that have no joint inside the image for "
            f"{default_settings.trajectory_length + 1} consecutive frames, and were not used: "
            f"{unused_count}."
        )
    return RecipeOutput(
        settings=settings,
        actlets=_build_table(actlets),
        parameters={
            "weights": np.array([actlet.weights for actlet in actlets], np.float32),
            "biases": np.array([actlet.bias for actlet in actlets], np.float32),
        },
        examples=[actlet.example for actlet in actlets],
        train_clips=train_clips,
        holdout_clips=holdout_clips,
        failures=failures,
        notes=notes,
    )


def _build_table(actlets: Sequence[FittedActlet]) -> ActletTable:
    return ActletTable(
        joint=np.array([actlet.joint for actlet in actlets]),
        view=np.array([actlet.view for actlet in actlets]),
        trajectory=np.array([actlet.trajectory for actlet in actlets], np.float32),
        cluster_size=np.array([actlet.cluster_size for actlet in actlets]),
        average_precision=np.array([actlet.average_precision for actlet in actlets], np.float32),
        chance_precision=np.array([actlet.chance_precision for actlet in actlets], np.float32),
    )


def _describe_small_dataset(
    cluster_counts: Sequence[int], settings: PaperSettings, default_settings: PaperSettings
) -> list[str]:
    """Return a note for every deviation from the paper that the dataset's size caused."""
    notes, group_count = [], len(JOINT_VIEW_GROUPS)
    if reduced_counts := [
        cluster_count
        for cluster_count in cluster_counts
        if 0 < cluster_count < default_settings.cluster_count
    ]:
        count_range = " to ".join(map(str, sorted({min(reduced_counts), max(reduced_counts)})))
        notes.append(
            f"The dataset is small: {len(reduced_counts)} of the {group_count} pairs of joint and "
            f"view have fewer clusters than the paper's {default_settings.cluster_count} "
            f"({count_range}). Render more motions to get more."
        )
    if empty_group_count := cluster_counts.count(0):
        notes.append(
            f"{empty_group_count} of the {group_count} pairs of joint and view have too few "
            "trajectories, and get no actlets."
        )
    if settings.min_cluster_size < default_settings.min_cluster_size:
        notes.append(
            f"The minimum cluster size is {settings.min_cluster_size} trajectories, where the "
            f"paper uses {default_settings.min_cluster_size}."
        )
    return notes
