"""Building a release from a valid dataset. A release is created atomically and is immutable."""

import hashlib
import importlib.metadata
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from actlets_common.errors import ActletsError, DatasetError
from actlets_common.io.listing import list_visible_entries
from actlets_common.io.locks import acquire_output_lock
from actlets_common.logging import get_logger

from ..dataset.layout import RELEASE_NAME
from ..dataset.reader import Dataset, read_header
from ..dataset.records import RELEASE_FORMAT, Release
from ..dataset.run_state import describe_unfinished_render, validate_no_active_render
from .about import About, load_about
from .contents import write_contents
from .credits import CreditsByCategory, collect_credits, describe_unconfirmed_trials
from .splits import split_clips
from .verify import verify_dataset

logger = get_logger(__name__)

_MAX_LISTED_PROBLEM_COUNT = 10


@dataclass(frozen=True)
class ReleaseReport:
    """The result of `release_dataset`."""

    folder: Path
    name: str
    version: str
    splits: dict[str, int]  # clip count by split
    notes: tuple[str, ...]


def release_dataset(
    dataset: str | Path,
    out: str | Path,
    *,
    about: str | Path | None = None,
    name: str | None = None,
    version: str | None = None,
    licence: str | None = None,
    workers: int | None = None,
) -> ReleaseReport:
    """Build a release in `out`, which must be new, empty, or already contain the same release.

    `about` is a YAML file of the publisher's metadata; `name`, `version` and `licence` override it.
    """
    output_directory = Path(out)
    metadata = load_about(about, name=name, version=version, licence=licence)
    validate_no_active_render(Path(dataset))
    if message := describe_unfinished_render(Path(dataset)):
        raise DatasetError(f"{message}.")
    try:
        source_dataset = Dataset.open(dataset)
    except DatasetError:
        _validate_dataset(Path(dataset), workers)  # Reports every problem, and the remedy.
        raise
    credits = collect_credits(source_dataset, metadata)
    release = _build_release_record(source_dataset, metadata)
    is_built = _is_already_built(output_directory, release)
    _validate_dataset(output_directory if is_built else source_dataset.directory, workers)
    splits = split_clips(source_dataset.clips, metadata.splits.to_dict())
    if not is_built:
        with _create_directory_atomically(output_directory) as directory:
            write_contents(directory, source_dataset, splits, release, metadata, credits)
    notes = tuple(_generate_notes(source_dataset, metadata, credits, splits.keys()))
    for note in notes:
        logger.info("note: %s", note)
    clip_counts: dict[str, int] = {split: len(clips) for split, clips in splits.items()}
    return ReleaseReport(output_directory, metadata.name, metadata.version, clip_counts, notes)


def _build_release_record(source_dataset: Dataset, about: About) -> Release:
    manifest = "\n".join(sorted(clip.model_dump_json() for clip in source_dataset.clips))
    config = source_dataset.header.get_public_config()
    config.pop("out", None)
    if config.get("motions"):
        config["motions"] = "motions"  # The release must not depend on the directory's name.
    return Release(
        release_format=RELEASE_FORMAT,
        name=about.name,
        version=about.version,
        actlets_version=importlib.metadata.version("actlets"),
        manifest_sha256=hashlib.sha256(manifest.encode()).hexdigest(),
        about=about.model_dump(mode="json", exclude={"name", "version"}),
        dataset=source_dataset.header.model_copy(update={"config": config}),
    )


def _is_already_built(directory: Path, release: Release) -> bool:
    """Return whether `directory` contains `release`. Raise ActletsError for any other content."""
    if not directory.exists() or (directory.is_dir() and not list_visible_entries(directory)):
        return False
    try:
        _, existing_release = read_header(directory)
    except DatasetError:
        existing_release = None
    if existing_release == release:
        return True
    cause = (
        f"contains another release ({existing_release.name} {existing_release.version}), "
        "and releases are immutable"
        if existing_release
        else "already exists and was not created by `actlets release`"
    )
    raise ActletsError(f"{directory}: {cause}. Choose a new or empty directory.")


def _validate_dataset(directory: Path, worker_count: int | None) -> None:
    verification = verify_dataset(directory, workers=worker_count, trust_seals=True)
    if verification.problems:
        messages = [
            problem.message for problem in verification.problems[:_MAX_LISTED_PROBLEM_COUNT]
        ]
        if omitted_problem_count := len(verification.problems) - len(messages):
            messages.append(f"and {omitted_problem_count} more, which `actlets verify` lists")
        summary = f"{directory}: is damaged, so nothing was released."
        raise DatasetError("\n  ".join([summary, *messages]) + f"\n{verification.remedy}")
    for note in verification.notes:
        logger.info("note: %s", note)


@contextmanager
def _create_directory_atomically(output_directory: Path) -> Iterator[Path]:
    """Yield a hidden directory, and move its content to `output_directory` on success."""
    output_directory = output_directory.resolve()
    # An existing directory is never replaced: it may be a mount point or contain .git.
    staging_directory = (
        output_directory / ".release.partial"
        if output_directory.exists()
        else output_directory.with_name(f".{output_directory.name}.partial")
    )
    lock = acquire_output_lock(staging_directory / "lock", output_directory, "release")
    build_directory = staging_directory / "release"
    try:
        with lock:
            shutil.rmtree(build_directory, ignore_errors=True)  # Output of a killed run.
            yield build_directory
            _move_release(build_directory, output_directory)
    finally:
        shutil.rmtree(staging_directory, ignore_errors=True)


def _move_release(build_directory: Path, output_directory: Path) -> None:
    if not output_directory.exists():
        build_directory.rename(output_directory)
        return
    if list_visible_entries(output_directory):
        raise ActletsError(f"{output_directory}: another process wrote to it during the build")
    # release.json moves last, so that a partial release cannot be opened.
    for path in sorted(build_directory.iterdir(), key=lambda path: path.name == RELEASE_NAME):
        path.rename(output_directory / path.name)


def _generate_notes(
    source_dataset: Dataset, about: About, credits: CreditsByCategory, split_names: Collection[str]
) -> Iterator[str]:
    requested_splits = [split for split, weight in about.splits.to_dict().items() if weight]
    if empty_splits := [split for split in requested_splits if split not in split_names]:
        yield f"there are too few subjects or motions for a {' or '.join(empty_splits)} split."
    for category, entries in credits.items():
        if unlicensed_names := [credit.name for credit in entries if not credit.licence]:
            yield (
                f"the dataset card lists no licence for {len(unlicensed_names)} of the {category}, "
                f"such as {unlicensed_names[0]}. Declare their licences with --about."
            )
    if message := describe_unconfirmed_trials(source_dataset, credits["motions"]):
        yield message
    if not about.licence:
        yield "the release declares no licence. Set one with --licence."
