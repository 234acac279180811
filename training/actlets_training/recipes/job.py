"""The input and output of a recipe's training, and the steps that all recipes have in common."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from actlets_common.errors import ActletsError
from actlets_common.logging import get_logger
from actlets_common.parallel.executor import Executor
from actlets_render.dataset.reader import Dataset
from actlets_render.dataset.records import Clip

from ..bank import ActletTable
from ..schema import StoredRecord

logger = get_logger(__name__)

# The report plots at most this many trajectories per actlet.
MAX_EXAMPLE_TRAJECTORY_COUNT = 100


@dataclass(frozen=True)
class TrainingJob:
    """The input of a recipe."""

    dataset: Dataset
    seed: int
    executor: Executor
    # Persists after an interruption, and is reused only for the same dataset, recipe and seed.
    checkpoint_directory: Path
    # For computation in this process. None means one thread per core.
    thread_count: int | None = None


@dataclass(frozen=True, eq=False)
class ActletExample:
    """The data that illustrates one actlet in the report."""

    trajectories: np.ndarray  # (n, L, 2) a sample of the cluster, in character heights
    # The cluster member nearest to the centre: its clip, joint, first frame and frame steps.
    clip: Clip
    joint: str
    start_frame: int
    step_count: int
    patch_size: float  # the side length, in character heights


@dataclass(frozen=True, eq=False)
class RecipeOutput:
    """The output of a recipe."""

    settings: StoredRecord
    actlets: ActletTable
    parameters: Mapping[str, np.ndarray]
    examples: Sequence[ActletExample | None]  # None for an empty cluster
    train_clips: Sequence[Clip]
    holdout_clips: Sequence[Clip]
    failures: Sequence[str]
    notes: Sequence[str]


def map_clips[T](
    job: TrainingJob, function: Callable[[Dataset, Clip], T]
) -> tuple[dict[str, T], list[str]]:
    """Call `function(dataset, clip)` for every clip on the job's executor.

    Return the results by clip ID, in dataset order, and the error messages of the failed clips.
    """
    # The dataset is pickled with every clip, so its clip list is removed.
    task = partial(function, replace(job.dataset, clips=()))
    sorted_clips = sorted(job.dataset.clips, key=lambda clip: -clip.frames)
    results, failures = {}, []
    for clip, result in job.executor.map(task, sorted_clips, description="Reading clips"):
        if isinstance(result, ActletsError):
            logger.error("%s", result)
            failures.append(str(result))
        else:
            results[clip.id] = result
    return {clip.id: results[clip.id] for clip in job.dataset.clips if clip.id in results}, failures


def hash_settings(settings: StoredRecord) -> str:
    """Return a hash for checkpoint names, so that a run never resumes with other settings."""
    return f"{zlib.crc32(settings.model_dump_json().encode()):08x}"
