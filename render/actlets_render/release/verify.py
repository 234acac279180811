"""Read-only verification of a dataset or a release."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from actlets_common.errors import ActletsError, DatasetError
from actlets_common.io.checksums import compute_checksum
from actlets_common.io.listing import list_visible_entries
from actlets_common.parallel.cpu import get_cpu_count
from actlets_common.parallel.threads import map_in_threads
from actlets_common.text import format_count

from ..config.schema import RenderConfig
from ..dataset.last_run import read_last_run
from ..dataset.layout import HEADER_NAME, MANIFEST_NAME, RELEASE_NAME, get_clip_suffixes
from ..dataset.reader import Dataset, read_header, read_manifest
from ..dataset.records import Clip, ReleasedClip
from ..dataset.run_state import (
    describe_unfinished_render,
    list_pending_ids,
    validate_no_active_render,
)
from ..dataset.seal import has_valid_seal
from ..dataset.validation import find_clip_errors
from ..planning.plan import count_clips_per_motion
from ..planning.selection import find_motions
from .checksum_file import list_release_files, read_checksum_file
from .layout import CHECKSUMS_NAME, is_reserved_name
from .splits import get_source_name


@dataclass(frozen=True)
class Problem:
    """One failed check."""

    message: str  # names the file and the cause
    clip: str | None = None  # the id of the affected clip


@dataclass(frozen=True)
class Verification:
    """The result of `verify_dataset`."""

    is_release: bool
    clip_count: int
    frame_count: int
    problems: tuple[Problem, ...]
    notes: tuple[str, ...]  # skipped checks, and anomalies that may be intentional

    @property
    def is_valid(self) -> bool:
        """Whether every check passed."""
        return not self.problems

    @property
    def remedy(self) -> str:
        """Instructions for repairing the problems."""
        if self.is_release:
            return "Download those files again, or rebuild the release in a new directory."
        return "Rerun the `actlets render` command that created it: it renders only damaged clips."


def verify_dataset(
    folder: str | Path, *, workers: int | None = None, trust_seals: bool = False
) -> Verification:
    """Verify a dataset or a release. Raise DatasetError if it is neither, or is being rendered.

    `trust_seals` skips decoding the videos that match the checksum in a sealed manifest record.
    """
    directory, thread_count = Path(folder), workers or get_cpu_count()
    validate_no_active_render(directory)
    is_dataset = (directory / HEADER_NAME).is_file()
    is_release = not is_dataset and any(
        (directory / name).exists() for name in (RELEASE_NAME, CHECKSUMS_NAME)
    )
    problems, notes = _verify_release_files(directory, thread_count) if is_release else ([], [])
    try:
        header, release = read_header(directory)
        records = list(read_manifest(directory, is_release=is_release, check_seals=True))
    except DatasetError as error:
        if not is_dataset and not is_release:
            raise
        problems.append(Problem(str(error)))
        return Verification(is_release, 0, 0, tuple(dict.fromkeys(problems)), tuple(notes))
    if is_dataset and not has_valid_seal((directory / HEADER_NAME).read_bytes()):
        cause = (
            "does not match its seal. If the edit was intentional, remove the seal. Otherwise "
            "delete the file, and `render` recreates it"
        )
        problems.append(Problem(f"{directory / HEADER_NAME}: {cause}"))
    problems += [Problem(str(record)) for record in records if isinstance(record, DatasetError)]
    clips = tuple(record for record in records if isinstance(record, Clip))
    dataset = Dataset(directory, header, clips, release)
    problems += _find_manifest_problems(dataset)
    problems += _find_split_overlaps(dataset)
    results = map_in_threads(
        partial(find_clip_errors, dataset, trust_seals=trust_seals),
        clips,
        description="Checking clips",
        thread_count=thread_count,
    )
    problems += [Problem(message, clip.id) for clip, messages in results for message in messages]
    if problems:
        validate_no_active_render(directory)  # A concurrent run may have replaced files.
    if unchecked_clip_count := sum(not clip.checksums for clip in clips):
        notes.append(f"the manifest has no checksums for {unchecked_clip_count} of the clips")
    if is_dataset and not problems and (missing_clip_counts := _count_missing_clips(dataset)):
        notes.append(
            f"{directory} lacks {format_count(missing_clip_counts.total(), 'clip')} that its "
            f"config selects, such as one of motion {min(missing_clip_counts)}: deleted, or not "
            "rendered. `actlets render` adds those that can be rendered."
        )
    frame_count = sum(clip.frames for clip in clips)
    return Verification(is_release, len(clips), frame_count, tuple(problems), tuple(notes))


def _count_missing_clips(dataset: Dataset) -> Counter[str]:
    """Count the planned clips that are absent, by motion. It is empty if the plan is unknown."""
    last_run = read_last_run(dataset.directory)
    expected_counts = (last_run and Counter(last_run.clip_counts)) or _count_configured_clips(
        dataset
    )
    return expected_counts - Counter(clip.motion for clip in dataset.clips)


def _count_configured_clips(dataset: Dataset) -> Counter[str]:
    """Count the clips by motion, if `motions` is unset or is an absolute path (actlets 0.2)."""
    try:
        config = RenderConfig.model_validate(dataset.header.config)
        if config.motions and not Path(config.motions).is_absolute():
            return Counter()
        file_counts = Counter(path.stem for path in find_motions(config).values())
    except ActletsError, OSError, ValueError:
        return Counter()
    clips_per_motion = count_clips_per_motion(config)
    return Counter({name: count * clips_per_motion for name, count in file_counts.items()})


def _verify_release_files(directory: Path, thread_count: int) -> tuple[list[Problem], list[str]]:
    """Compare the files with SHA256SUMS, and return the problems and the notes."""
    try:
        checksums = read_checksum_file(directory)
    except DatasetError as error:
        return [Problem(str(error))], []
    results = map_in_threads(
        lambda name: _find_checksum_error(directory / name, checksums[name]),
        list(checksums),
        description="Checking files",
        thread_count=thread_count,
    )
    problems = [Problem(message) for _, message in results if message]
    notes = []
    for name in sorted(set(list_release_files(directory)) - {*checksums, CHECKSUMS_NAME}):
        if is_reserved_name(name):
            problems.append(Problem(f"{directory / name}: is not listed in {CHECKSUMS_NAME}"))
        else:
            notes.append(f"{directory / name} is not part of the release")
    return problems, notes


def _find_checksum_error(path: Path, expected_checksum: str) -> str | None:
    if not path.is_file():
        return f"{path}: no such file"
    try:
        actual_checksum = compute_checksum(path)
    except OSError as error:
        return f"{path}: cannot be read ({error.strerror})"
    return (
        None
        if actual_checksum == expected_checksum
        else f"{path}: checksum does not match {CHECKSUMS_NAME}"
    )


def _find_manifest_problems(dataset: Dataset) -> Iterator[Problem]:
    """Check that the manifest lists every clip exactly once."""
    manifest_path = dataset.directory / MANIFEST_NAME
    record_counts = Counter(clip.id for clip in dataset.clips)
    pending_ids = list_pending_ids(dataset.directory)
    if message := describe_unfinished_render(dataset.directory):
        yield Problem(message)
    elif not record_counts:
        yield Problem(f"{manifest_path}: lists no clips")
    for clip_id, count in record_counts.items():
        if count > 1:
            yield Problem(f"{manifest_path}: lists {clip_id} {count} times", clip_id)
    if (clips_directory := dataset.directory / "clips").is_dir():
        suffixes = get_clip_suffixes(has_passes=True)
        paths = list_visible_entries(clips_directory)
        path_by_clip_id = {path.stem: path for path in paths if path.suffix in suffixes}
        for clip_id in sorted(path_by_clip_id.keys() - record_counts.keys() - pending_ids):
            yield Problem(
                f"{path_by_clip_id[clip_id]}: {MANIFEST_NAME} has no valid record for "
                f"clip_id={clip_id!r}. To remove the clip, delete its files",
                clip_id,
            )


def _find_split_overlaps(dataset: Dataset) -> Iterator[Problem]:
    """Check that no source is in more than one split."""
    splits_by_source = defaultdict(set)
    for clip in dataset.clips:
        if isinstance(clip, ReleasedClip):
            splits_by_source[get_source_name(clip)].add(clip.split)
    for source_name, splits in splits_by_source.items():
        if len(splits) > 1:
            yield Problem(
                f"{dataset.directory / MANIFEST_NAME}: {source_name} is in the splits "
                f"{' and '.join(sorted(splits))}"
            )
