"""Crash-safe updates of dataset.json and manifest.jsonl, by one or several concurrent runs.

A new record is first written to its own file in `.pending`, so that the manifest is not rewritten
for every clip. Pending records are merged into the manifest at the start and the end of each run.
docs/dataset-format.md specifies how edits by the user are preserved.
"""

import json
import shutil
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import ValidationError

from actlets_common.errors import DatasetError
from actlets_common.io.atomic import remove_partial_files, write_atomically, write_text
from actlets_common.io.checksums import compute_checksum
from actlets_common.io.outputs import (
    is_output_directory,
    prepare_output_directory,
    validate_output_directory,
)
from actlets_common.logging import get_logger

from ..dataset.last_run import LastRun, compute_path_digest, read_last_run, write_last_run
from ..dataset.layout import HEADER_NAME, MANIFEST_NAME, PENDING_DIRECTORY_NAME, get_clip_path
from ..dataset.reader import SealError, read_header, read_manifest
from ..dataset.records import FORMAT_VERSION, Clip, Header
from ..dataset.seal import SEAL_KEY, apply_seal, get_user_fields, has_valid_seal, serialize_record
from ..planning.plan import PlannedClip
from .compatibility import (
    is_same_minor_version,
    remove_local_paths,
    validate_settings,
    validate_software,
)
from .run_registration import RunRegistration

logger = get_logger(__name__)


class ManifestStore:
    """The header and records of a dataset. Read-only unless opened by `open_manifest_store`.

    Construction fails if the directory has unrelated files, or clips rendered with other settings.
    """

    # None if it is missing or damaged. Its `motions` is this run's path if the dataset was
    # rendered from there, although the file has only the base name.
    header: Header | None
    records: dict[str, Clip]  # by ID, the valid records of clips that have files

    def __init__(self, directory: Path, settings: dict[str, Any]):
        self.directory = directory
        self.registration = RunRegistration(directory)
        self._settings = settings
        self._clips_directory = directory / "clips"
        self._pending_directory = directory / PENDING_DIRECTORY_NAME
        _validate_directory(directory)
        self._load_records()
        if self.header and self._has_clip_files():
            validate_settings(directory, self.header.config, settings)

    def update_header(
        self, software: dict[str, str], planned_clips: Iterable[PlannedClip] = ()
    ) -> None:
        """Validate and store the settings, `blender_version` and `renderer` before adding clips.

        `planned_clips` are those of all shards, from which `verify` counts the missing ones.
        """
        clip_counts = Counter(clip.metadata["motion"] for clip in planned_clips)
        header = Header(
            format_version=FORMAT_VERSION,
            config=self._settings,
            actlets_version=version("actlets"),
            blender_version=software["blender_version"],
            renderer=software["renderer"],
        )
        with _lock_dataset(self.directory):
            self._load_records()
            if self.header and (self._has_clip_files() or self.registration.list_other_runs()):
                validate_settings(self.directory, self.header.config, self._settings)
                stored_version = self.header.actlets_version
                if is_same_minor_version(stored_version, header.actlets_version):
                    header = header.model_copy(update={"actlets_version": stored_version})
                validate_software(self.directory, self.header, header)
            self._write_header(header, clip_counts)
            self.header = header

    def add_record(self, record: Clip) -> None:
        """Seal and store the record of a rendered clip, keeping the fields that the user added."""
        fields = apply_seal(record.model_dump(mode="json"))
        if old_record := self.records.get(record.id) or self._modified_records.get(record.id):
            fields |= get_user_fields(old_record.model_dump(mode="json"), fields)
        self.update_record(Clip(**fields))

    def update_record(self, record: Clip) -> None:
        """Store `record` unchanged."""
        write_text(self._pending_directory / f"{record.id}.json", record.model_dump_json())

    def _start_run(self, clip_ids: Collection[str]) -> None:
        self.registration.validate_no_overlap(clip_ids)
        is_only_run = not self.registration.list_other_runs()
        if is_only_run:
            self._remove_temporary_files()  # first, to free space on a full disk
        prepare_output_directory(self.directory, "render", allow_existing_files=True)
        for entry in self._manifest_entries:
            if isinstance(entry, DatasetError):
                logger.info("note: %s.", entry)
        self._merge_pending_records()
        if is_only_run and self.header and not self._has_clip_files():
            # A header without clips must not constrain the settings of this or a concurrent run.
            (self.directory / HEADER_NAME).unlink()
            self.header = None
        self.registration.register_clips(clip_ids)

    def _end_run(self) -> None:
        self.registration.unregister_clips()
        is_last_run = not self.registration.list_other_runs()
        if is_last_run:
            self._remove_temporary_files()
        self._merge_pending_records()
        if is_last_run:
            with suppress(OSError):
                self._pending_directory.rmdir()

    def _remove_header_paths(self) -> None:
        """Rewrite a header that has absolute paths, as actlets 0.2 wrote them."""
        header = _read_optional_header(self.directory)
        if (
            header
            and header.config != remove_local_paths(header.config)
            and has_valid_seal((self.directory / HEADER_NAME).read_bytes())
        ):
            self._write_header(header, {})

    def _restore_motions_path(self, header: Header) -> Header:
        """Return `header` with this run's `motions` path, if the last run used the same path."""
        motions_path = self._settings.get("motions")
        if header.config.get("motions") != remove_local_paths(self._settings).get("motions"):
            return header
        last_run = read_last_run(self.directory)
        if last_run and last_run.motions_digest != compute_path_digest(motions_path):
            return header
        return header.model_copy(update={"config": header.config | {"motions": motions_path}})

    def _load_records(self) -> None:
        header = _read_optional_header(self.directory)
        self.header = header and self._restore_motions_path(header)
        self._manifest_entries = list(read_manifest(self.directory, check_seals=True))
        records, modified_records = {}, {}
        for entry in self._manifest_entries:
            if isinstance(entry, Clip):
                records[entry.id] = entry
            elif isinstance(entry, SealError):
                modified_records[entry.clip.id] = entry.clip
        self._pending_paths = sorted(self._pending_directory.glob("[!.]*.json"))
        for path in self._pending_paths:
            with suppress(FileNotFoundError, ValidationError):
                record = Clip.model_validate_json(path.read_bytes())
                records[record.id] = record

        # The listing comes first, because NFS caches a failed lookup after another host's write.
        listed_ids = {path.stem for path in self._clips_directory.glob("*")}

        def filter_existing(candidate_records: dict[str, Clip]) -> dict[str, Clip]:
            return {
                clip_id: record
                for clip_id, record in candidate_records.items()
                if clip_id in listed_ids or get_clip_path(self.directory, clip_id, ".mp4").exists()
            }

        self.records = filter_existing(records)
        self._modified_records = filter_existing(modified_records)

    def _merge_pending_records(self) -> None:
        """Rewrite the manifest, without unreadable records and those of clips that have no files.

        A record that does not match its seal is kept until its clip is rendered again.
        """
        self._load_records()
        if not self.header:
            return
        records = {
            clip_id: record.model_dump(mode="json")
            for clip_id, record in sorted((self._modified_records | self.records).items())
        }
        text = "".join(serialize_record(record) + "\n" for record in records.values())
        manifest_path = self.directory / MANIFEST_NAME
        if not manifest_path.exists() or manifest_path.read_bytes() != text.encode():
            if any(_may_lose_edit(entry, records) for entry in self._manifest_entries):
                _back_up_file(manifest_path)
            write_text(manifest_path, text)
        for path in self._pending_paths:
            path.unlink()

    def _write_header(self, header: Header, clip_counts: dict[str, int]) -> None:
        motions_digest = compute_path_digest(header.config.get("motions"))
        write_last_run(
            self.directory, LastRun(motions_digest=motions_digest, clip_counts=clip_counts)
        )
        header = header.model_copy(update={"config": remove_local_paths(header.config)})
        if header == _read_optional_header(self.directory):
            return
        path, fields = self.directory / HEADER_NAME, apply_seal(header.model_dump(mode="json"))
        if self.header:
            fields |= get_user_fields(json.loads(path.read_bytes()), fields)
        elif path.exists():
            _back_up_file(path)
        write_text(path, serialize_record(fields, indent=2) + "\n")

    def _has_clip_files(self) -> bool:
        return any(self._clips_directory.glob("[!.]*"))

    def _remove_temporary_files(self) -> None:
        for directory in (self.directory, self._clips_directory, self._pending_directory):
            remove_partial_files(directory)
        self.registration.remove_all_registrations()


@contextmanager
def open_manifest_store(
    directory: Path, settings: dict[str, Any], clip_ids: Collection[str]
) -> Iterator[ManifestStore]:
    """Open or create the dataset in `directory` for writing, and reserve `clip_ids`."""
    _validate_directory(directory)  # before the lock file is created in it
    directory.mkdir(parents=True, exist_ok=True)
    with _lock_dataset(directory):
        store = ManifestStore(directory, settings)
        store._start_run(clip_ids)
    try:
        yield store
        with _lock_dataset(directory):
            store._remove_header_paths()
    finally:
        with _lock_dataset(directory):
            store._end_run()


def _lock_dataset(directory: Path) -> FileLock:
    """Return the lock that guards the header, the manifest and the run registrations."""
    return FileLock(directory / ".lock")


def _validate_directory(directory: Path) -> None:
    """Raise an error unless `directory` is new, empty or an actlets dataset."""
    if (directory / HEADER_NAME).is_file():
        _read_optional_header(directory)  # raises for another tool's dataset.json
    else:
        validate_output_directory(directory, "render")


def _read_optional_header(directory: Path) -> Header | None:
    """Read the header. Return None if it is missing, or damaged in an output of `render`."""
    if not (directory / HEADER_NAME).is_file():
        return None
    try:
        return read_header(directory)[0]
    except DatasetError as error:
        is_damaged = isinstance(error.__cause__, ValidationError)
        if is_damaged and is_output_directory(directory, "render"):
            return None
        raise


def _may_lose_edit(entry: Clip | DatasetError, new_records: dict[str, dict[str, Any]]) -> bool:
    """Test whether a manifest entry may contain a user's edit that `new_records` lack."""
    if isinstance(entry, SealError):
        fields = entry.clip.model_dump(mode="json")
    elif isinstance(entry, DatasetError):
        return True
    else:
        fields = entry.model_dump(mode="json")
        if next(reversed(fields)) == SEAL_KEY:  # a valid seal covers every field
            return False
    return not fields.items() <= new_records.get(fields["id"], {}).items()


def _back_up_file(path: Path) -> None:
    """Copy `path` to a hidden file named by its checksum, which overwrites no other backup."""
    backup_path = path.with_name(f".{path.stem}-{compute_checksum(path)[:12]}{path.suffix}")
    with write_atomically(backup_path) as temporary_path:
        shutil.copyfile(path, temporary_path)
    logger.info("note: rewriting %s. Its previous content is saved as %s.", path, backup_path.name)
