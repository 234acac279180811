"""Descriptions of motions, read from index files in or above their directory."""

import csv
import re
from collections.abc import Callable, Collection, Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from actlets_common.errors import ActletsError
from mocap_synth.motion.cmu.identification import identify_cmu_file
from mocap_synth.motion.cmu.table import load_cmu_table

from .motion_files import (
    PathMatcher,
    get_relative_path,
    get_root_directory,
    iterate_bvh_files,
    normalize_motion_id,
)

MAX_INDEX_BYTES = 32 * 2**20
_MAX_PARENT_DEPTH = 2  # CMU's archives have the index two levels above some of their files
_MAX_HEADER_LINE_NUMBER = 50
_CMU_INDEX_NAME = "cmu-mocap-index-text.txt"
_CMU_INDEX_LINE_PATTERN = re.compile(r"\d{2,3}_\d{2,3}(?!\d)")
_CSV_DELIMITERS = ",;\t"
_PLACEHOLDER_DESCRIPTIONS = {"", "unknown", "clean"}  # 186 CMU trials have one of these
_WORD_BOUNDARY_PATTERN = re.compile(
    r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?<=[^\W\d])(?=\d)|(?<=\d)(?=[^\W\d])"
)

type _DescriptionLookup = Callable[[Path], str | None]  # returns a motion's description


class MotionIndexError(ActletsError):
    """An index of descriptions cannot be read, or has an ambiguous or unmatched id."""


class _IndexEntry(NamedTuple):
    motion_id: str
    description: str
    subject_description: str


def contains_phrase(description: str, phrase: str) -> bool:
    """Test whether `phrase` occurs at the start of a word: `run` in "StartRunning", not "drunk"."""
    pattern = ".*".join(re.escape(_normalize_words(part)) for part in phrase.split("*"))
    # With and without splitting camel case, so that "jumpforward" matches "JumpForward".
    variants = (_normalize_words(description), _normalize_words(description.casefold()))
    return bool(pattern) and any(re.search(f"(?:^| ){pattern}", text) for text in variants)


def describe_motions(
    paths: Collection[Path],
    root_path: Path,
    on_error: Callable[[MotionIndexError], None] | None = None,
) -> dict[Path, str]:
    """Map each path to its description in the nearest index that lists it, or else to its stem.

    An unreadable index raises MotionIndexError, or is passed to `on_error` and skipped. An
    ambiguous or unmatched id always raises.
    """
    root_directory = get_root_directory(root_path)
    excluded_directories = set(root_directory.parents[_MAX_PARENT_DEPTH:])

    @cache
    def list_motions_below(directory: Path) -> list[Path]:
        """List every motion, so that a description does not depend on the selection."""
        if root_path.is_file():
            return [root_path]
        return list(
            iterate_bvh_files(directory if directory.is_relative_to(root_path) else root_path)
        )

    @cache
    def load_indexes(directory: Path) -> list[_DescriptionLookup]:
        indexes: list[_DescriptionLookup] = []
        for index_path in _list_index_paths(directory):
            try:
                entries = read_index_entries(index_path)
            except MotionIndexError as error:
                if not on_error:
                    raise
                on_error(error)
                continue
            if index_path.name.lower() == _CMU_INDEX_NAME:
                indexes.append(partial(_describe_cmu_trial, dict(entries)))
            else:
                # An index above the root also describes motions that are not listed here.
                require_matches = directory.is_relative_to(root_path)
                motion_paths = list_motions_below(directory)
                indexes.append(
                    _resolve_entries(index_path, entries, motion_paths, require_matches).get
                )
        is_top_level = directory.parent in excluded_directories or directory.parent == directory
        return indexes if is_top_level else indexes + load_indexes(directory.parent)

    def find_description(path: Path) -> str:
        return next(filter(None, (index(path) for index in load_indexes(path.parent))), path.stem)

    return {path: find_description(path) for path in paths}


def read_index_entries(path: Path) -> list[tuple[str, str]]:
    """Read the motion id and the description of each row of the index at `path` that has both."""
    try:
        if (byte_count := path.stat().st_size) > MAX_INDEX_BYTES:
            raise ValueError(
                f"an index is at most {MAX_INDEX_BYTES // 2**20} MB, got {byte_count} bytes"
            )
        entries = list(_INDEX_READERS[path.name.lower()](path))
    except UnicodeDecodeError as error:
        raise MotionIndexError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from error
    except csv.Error as error:
        raise MotionIndexError(f"{path}: invalid CSV quoting ({error})") from error
    except (OSError, ValueError) as error:
        raise MotionIndexError(f"{path}: {error}") from error
    rows = [(entry.motion_id, _format_description(entry)) for entry in entries]
    return [row for row in rows if all(row)]


def _list_index_paths(directory: Path) -> list[Path]:
    """List the index files of `directory`, ignoring case, in order of precedence."""
    try:
        names = sorted(path.name for path in directory.iterdir())
    except OSError:  # a parent directory may be searchable but not listable
        names = list(_INDEX_READERS)
    paths = (directory / name for key in _INDEX_READERS for name in names if name.lower() == key)
    return list(filter(Path.is_file, paths))


def _describe_cmu_trial(descriptions: dict[str, str], path: Path) -> str | None:
    """Return the description of the file's CMU trial, or of its stem if it is unidentified."""
    return descriptions.get(_get_trial_name(path) or path.stem)


def _resolve_entries(
    index_path: Path, entries: list[tuple[str, str]], paths: list[Path], require_matches: bool
) -> dict[Path, str]:
    """Map `paths` to their descriptions. If `require_matches`, every id must match one of them."""
    directory = index_path.parent
    matcher = PathMatcher({path: get_relative_path(path, directory) for path in paths})
    descriptions: dict[Path, str] = {}
    for motion_id, description in entries:
        key = normalize_motion_id(motion_id)
        # The id may also be absolute, or relative to a directory above the index.
        matches = matcher.find_closest(motion_id) or [
            path
            for path in matcher.find_all(key.rpartition("/")[2])
            if f"/{normalize_motion_id(path.as_posix())}".endswith(f"/{key}")
        ]
        # An index of the CMU database is also valid for a subset, or for several conversions.
        if len(matches) > 1 and any(_get_trial_name(path) != key for path in matches):
            message = matcher.describe_ambiguity(motion_id, matches)
            raise MotionIndexError(f"{index_path}: the id {message}")
        if not matches and require_matches and key not in load_cmu_table().trials:
            raise MotionIndexError(
                f"{index_path}: the id {motion_id!r} matches no motion in {directory}. Correct "
                "or delete its row"
            )
        for path in matches:
            if descriptions.setdefault(path, description) != description:
                raise MotionIndexError(
                    f"{index_path}: the id {motion_id!r} is ambiguous: several rows describe "
                    f"{get_relative_path(path, directory)} differently"
                )
    return descriptions


def _get_trial_name(path: Path) -> str:
    match = identify_cmu_file(path)
    return match.trial.name if match and match.trial else ""


def _normalize_words(text: str) -> str:
    return _WORD_BOUNDARY_PATTERN.sub(" ", text).strip().casefold()


def _format_description(entry: _IndexEntry) -> str:
    """Return the motion's description, extended by the subject's if it is a placeholder."""
    _, description, subject_description = entry
    if description.casefold() in _PLACEHOLDER_DESCRIPTIONS and subject_description:
        return f"{description} ({subject_description})" if description else subject_description
    return description


def _find_csv_header(lines: list[str]) -> tuple[int, str, list[str]]:
    """Return the header row's 1-based line number, its delimiter and its column names."""
    for line_number, line in enumerate(lines[:_MAX_HEADER_LINE_NUMBER], 1):
        for delimiter in _CSV_DELIMITERS:
            columns = [_normalize_words(cell) for cell in line.split(delimiter)]
            if {"id", "description"} <= set(columns):
                return line_number, delimiter, columns
    raise ValueError("no header row has the columns `id` and `description`")


def _read_csv_index(path: Path) -> Iterator[_IndexEntry]:
    lines = path.read_text(encoding="utf-8-sig").split("\n")
    header_line_number, delimiter, columns = _find_csv_header(lines)
    data_lines = (f"{line}\n" for line in lines[header_line_number:])
    reader = csv.reader(data_lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    for row in reader:
        cells = [" ".join(cell.split()) for cell in row]
        if any(cells[len(columns) :]):
            raise ValueError(
                f"line {header_line_number + reader.line_num} has {len(cells)} cells, but the "
                f"header has {len(columns)}. Put a description that contains {delimiter!r} in "
                "double quotes"
            )
        values = dict(zip(columns, cells, strict=False))
        yield _IndexEntry(
            values.get("id", ""),
            values.get("description", ""),
            values.get("subject description", ""),
        )


def _read_cmu_index(path: Path) -> Iterator[_IndexEntry]:
    subject_description = ""
    for line in path.read_text(encoding="utf-8", errors="replace").splitlines():
        if match := re.match(r"Subject #\d+\s*\((.*)\)", line):
            subject_description = match[1]
        elif _CMU_INDEX_LINE_PATTERN.match(line):
            motion_id, *words = line.split()
            yield _IndexEntry(motion_id, " ".join(words), subject_description)


# In order of precedence: the user's CSV file overrides the index in CMU's archives.
_INDEX_READERS = {"index.csv": _read_csv_index, _CMU_INDEX_NAME: _read_cmu_index}
