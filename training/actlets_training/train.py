"""Training of a bank from a dataset, with its report."""

import hashlib
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock, Timeout

from actlets_common.errors import ActletsError, DatasetError
from actlets_common.io.cache import get_cache_directory
from actlets_common.logging import get_logger
from actlets_common.parallel.factory import open_executor
from actlets_render.dataset.layout import MANIFEST_NAME
from actlets_render.dataset.reader import Dataset
from actlets_render.dataset.run_state import validate_no_active_render

from .bank import BANK_FORMAT, Bank, Provenance
from .recipes import DEFAULT_RECIPE, validate_recipe
from .recipes.job import RecipeOutput, TrainingJob
from .report import is_report, write_report

logger = get_logger(__name__)

_MAX_FPS = 1000


@dataclass(frozen=True)
class TrainingResult:
    """A finished training run. A failure names a clip that was skipped, and the cause."""

    bank: Bank
    report: Path
    failures: tuple[str, ...]
    notes: tuple[str, ...]


def train_bank(
    dataset: str | Path,
    out: str | Path,
    *,
    recipe: str = DEFAULT_RECIPE,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
) -> TrainingResult:
    """Train on the directory `dataset`. Write the bank to `out` and the report to `out`.html.

    Failures and notes are logged to standard error as well as returned.
    """
    validate_recipe(recipe)
    bank_path = Path(out)
    training_dataset = _open_dataset(Path(dataset))
    BANK_FORMAT.validate_output_path(bank_path)
    report_path = bank_path.with_name(f"{bank_path.name}.html")
    if report_path.exists() and not is_report(report_path):
        raise ActletsError(
            f"{report_path}: already exists and is not a training report. "
            "Choose another name for the bank."
        )
    dataset_digest = _compute_dataset_digest(training_dataset)
    run_name = f"{recipe}-{version('actlets')}-{dataset_digest[:24]}-{seed}"
    with (
        open_executor(workers, scheduler, input_paths=[Path(dataset)]) as executor,
        _lock_checkpoint_directory(run_name) as checkpoint_directory,
    ):
        job = TrainingJob(
            training_dataset, seed, executor, checkpoint_directory, thread_count=workers
        )
        recipe_output = import_module(f".recipes.{recipe}.training", __package__).train_actlets(job)
        bank = Bank(
            recipe=recipe,
            settings=recipe_output.settings.to_dict(),
            provenance=_build_provenance(recipe, job, recipe_output, dataset_digest),
            actlets=recipe_output.actlets,
            parameters=recipe_output.parameters,
            source=str(bank_path),
        )
        bank.save(bank_path)
        # An interruption must not leave the new bank with the report of an earlier one.
        report_path.unlink(missing_ok=True)
    for note in recipe_output.notes:
        logger.info("%s", note)
    with open_executor(workers) as local_executor:
        write_report(report_path, bank, recipe_output, training_dataset, local_executor)
    return TrainingResult(
        bank, report_path, tuple(recipe_output.failures), tuple(recipe_output.notes)
    )


def _open_dataset(directory: Path) -> Dataset:
    validate_no_active_render(directory)
    dataset = Dataset.open(directory)
    if not dataset.clips:
        raise DatasetError(f"{directory}: the dataset has no clips. `actlets render` creates them.")
    frame_rates = sorted({clip.fps for clip in dataset.clips})
    if len(frame_rates) > 1 or not 0 < frame_rates[0] <= _MAX_FPS:
        raise DatasetError(
            f"{directory / MANIFEST_NAME}: all clips must have the same fps, of at most "
            f"{_MAX_FPS}, got {', '.join(map(str, frame_rates))}"
        )
    # The manifest is in order of completion, which must not affect the bank.
    clips_by_id = {clip.id: clip for clip in dataset.clips}
    return replace(dataset, clips=tuple(clips_by_id[clip_id] for clip_id in sorted(clips_by_id)))


def _compute_dataset_digest(dataset: Dataset) -> str:
    digest = hashlib.sha256()
    for clip in dataset.clips:
        digest.update(f"{clip.id} {clip.frames} {clip.fps}\n".encode())
        for suffix in (".mp4", ".npz"):
            try:
                checksum = clip.checksums.get(suffix[1:]) or dataset.compute_checksum(clip, suffix)
                digest.update(bytes.fromhex(checksum))
            except DatasetError, OSError, ValueError:  # The recipe reports unreadable files.
                digest.update(b"unreadable")
    return digest.hexdigest()


def _build_provenance(
    recipe: str, job: TrainingJob, recipe_output: RecipeOutput, dataset_digest: str
) -> Provenance:
    options = ["--recipe", recipe, "--seed", str(job.seed), "--out", f"{recipe}.bank"]
    return Provenance(
        command=shlex.join(["actlets", "train", job.dataset.directory.resolve().name, *options]),
        seed=job.seed,
        actlets_version=version("actlets"),
        blender_version=job.dataset.header.blender_version,
        dataset_config=job.dataset.header.get_public_config(),
        dataset_sha256=dataset_digest,
        train_clip_ids=tuple(clip.id for clip in recipe_output.train_clips),
        holdout_clip_ids=tuple(clip.id for clip in recipe_output.holdout_clips),
        train_frame_count=sum(clip.frames for clip in recipe_output.train_clips),
    )


@contextmanager
def _lock_checkpoint_directory(run_name: str) -> Iterator[Path]:
    """Lock and yield a cache directory, and remove it after success or a DatasetError."""
    directory = get_cache_directory() / "training" / run_name
    directory.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(f"{directory}.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        logger.info("Waiting for another run on the same dataset to finish.")
        lock.acquire()
    try:
        directory.mkdir(exist_ok=True)
        yield directory
    except DatasetError:
        shutil.rmtree(directory)
        raise
    else:
        shutil.rmtree(directory)
    finally:
        lock.release()
