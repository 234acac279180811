"""The motion files below a root directory, and the ids and patterns that refer to them.

A motion's identity is its path relative to the root. Indexes, `select`, `overrides` and licences
all resolve their ids with `PathMatcher`.
"""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from actlets_common.io.listing import is_hidden
from actlets_common.text import escape_surrogates

from ..config.loading import ConfigError

_MOTION_SUFFIX = ".bvh"
_MAX_EXAMPLE_COUNT = 3


class PathMatcher[T]:
    """Resolves ids against relative POSIX paths, ignoring case and the suffix `.bvh`."""

    def __init__(self, relative_paths: Mapping[T, str]):
        self._relative_paths = relative_paths
        self._keys = {item: normalize_motion_id(path) for item, path in relative_paths.items()}
        # An index, because a config or a CSV file may name each of thousands of motions.
        self._items_by_subpath: dict[str, list[T]] = defaultdict(list)
        for item, key in self._keys.items():
            for subpath in (f"./{key}", *_list_subpaths(key)):
                self._items_by_subpath[subpath].append(item)

    def find_all(self, motion_id: str) -> list[T]:
        """Return the items whose path ends with `motion_id`, or equals it if it starts with ./"""
        return self._items_by_subpath.get(normalize_motion_id(motion_id), [])

    def find_closest(self, motion_id: str) -> list[T]:
        """Return the item whose whole path is `motion_id`, or else the result of `find_all`."""
        return self.find_all(f"./{motion_id}") or self.find_all(motion_id)

    def match_wildcards(self, pattern: str) -> list[T]:
        """Return the items that match `pattern`: by file name, or by path if it has a slash."""
        if set(pattern).isdisjoint("*?["):
            return []
        pattern = _fold_text(pattern)

        def is_match(key: str) -> bool:
            subpaths = _list_subpaths(key)
            names = [f"./{key}", *subpaths] if "/" in pattern else subpaths[-1:]
            return any(
                fnmatchcase(name + suffix, pattern)
                for name in names
                for suffix in ("", _MOTION_SUFFIX)
            )

        return [item for item, key in self._keys.items() if is_match(key)]

    def describe_ambiguity(self, motion_id: str, items: list[T]) -> str:
        """Return the error message for a `motion_id` that matches several `items`."""
        paths = sorted(self._relative_paths[item] for item in items)
        examples = ", ".join(paths[:_MAX_EXAMPLE_COUNT])
        if len(paths) > _MAX_EXAMPLE_COUNT:
            examples += ", ..."
        return (
            f"{motion_id!r} is ambiguous: it matches {len(paths)} motions ({examples}). "
            f"Use the relative path, such as {paths[0]!r}"
        )


def normalize_motion_id(motion_id: str) -> str:
    """Return the form in which ids and relative paths are compared."""
    return _fold_text(motion_id).removesuffix(_MOTION_SUFFIX)


def get_root_directory(root_path: Path) -> Path:
    """Return the directory that paths are relative to. `root_path` may be a single motion file."""
    return root_path.parent if root_path.is_file() else root_path


def get_relative_path(path: Path, directory: Path) -> str:
    """Return the POSIX path of `path` below `directory`, with undecodable bytes escaped."""
    # Path.relative_to constructs every parent, which is slow for thousands of motions.
    parts, depth = path.parts, len(directory.parts)
    if parts[:depth] != directory.parts:
        parts, depth = path.relative_to(directory).parts, 0
    return escape_surrogates("/".join(parts[depth:]))


def list_motions(root_path: Path) -> dict[str, Path]:
    """List the BVH files at or below `root_path`, keyed by the prefix of their clip IDs."""
    if root_path.is_file():
        if root_path.suffix.lower() != _MOTION_SUFFIX:
            raise ConfigError(f"{root_path}: `motions` must be a .bvh file or a directory")
        return {root_path.stem: root_path}
    if not root_path.is_dir():
        raise ConfigError(f"{root_path}: no such motions directory")
    motion_paths: dict[str, Path] = {}
    paths_by_folded_prefix: dict[str, Path] = {}
    for path in iterate_bvh_files(root_path):
        relative_stem = get_relative_path(path, root_path)[: -len(_MOTION_SUFFIX)]
        id_prefix = relative_stem.replace("/", "__").replace("\\", "_")
        if (other_path := paths_by_folded_prefix.setdefault(id_prefix.casefold(), path)) != path:
            raise ConfigError(
                f"{other_path} and {path} would both have the clip id {id_prefix!r}. Rename one."
            )
        motion_paths[id_prefix] = path
    if not motion_paths:
        raise ConfigError(f"{root_path}: contains no .bvh files")
    return dict(sorted(motion_paths.items()))


def iterate_bvh_files(root_path: Path) -> Iterator[Path]:
    """Yield the BVH files below `root_path` that are not hidden, visiting each directory once."""

    def raise_error(error: OSError) -> None:
        raise error

    visited_directories = set()
    for directory, subdirectories, file_names in os.walk(
        root_path, onerror=raise_error, followlinks=True
    ):
        if (resolved_directory := Path(directory).resolve()) in visited_directories:
            subdirectories.clear()
            continue
        visited_directories.add(resolved_directory)
        subdirectories[:] = sorted(name for name in subdirectories if not is_hidden(name))
        for name in sorted(file_names):
            if name.lower().endswith(_MOTION_SUFFIX) and not is_hidden(name):
                yield Path(directory, name)


def _fold_text(text: str) -> str:
    # macOS decomposes accents in file names, and Windows separates directories with backslashes.
    return unicodedata.normalize("NFC", text).casefold().replace("\\", "/")


def _list_subpaths(key: str) -> list[str]:
    """Return a/b/c, b/c and c for the `key` a/b/c."""
    parts = key.split("/")
    return ["/".join(parts[index:]) for index in range(len(parts))]
