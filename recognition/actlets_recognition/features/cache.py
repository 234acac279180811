"""A content-addressed disk cache of named arrays."""

import hashlib
import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from actlets_common.errors import ActletsError
from actlets_common.io.atomic import open_atomic_buffer, remove_partial_files
from actlets_common.io.cache import get_cache_directory
from actlets_common.io.temporary import create_temporary_directory
from actlets_common.parallel.executor import Executor

from .channels import Arrays

# A newer partial file may belong to a process that is still running.
_STALE_FILE_SECONDS = 3600


@dataclass(frozen=True)
class CacheEntry:
    """The .npz file of one result, which may not have been written yet."""

    path: Path

    def exists(self) -> bool:
        """Return whether the file is present and not truncated."""
        return zipfile.is_zipfile(self.path)

    def write(self, arrays: Arrays) -> None:
        """Write `arrays` atomically."""
        with open_atomic_buffer(self.path) as buffer:
            np.savez(buffer, **arrays)  # type: ignore[arg-type]

    def read(self, *names: str) -> Arrays:
        """Read the arrays in `names`, or all arrays. A corrupt file is deleted."""
        try:
            with np.load(self.path, allow_pickle=False) as archive:
                return {name: archive[name] for name in names or archive.files}
        except (zipfile.BadZipFile, ValueError, KeyError, EOFError) as error:
            self.path.unlink(missing_ok=True)
            raise ActletsError(
                f"{self.path}: the cache entry was corrupt and has been deleted. "
                "Run the command again."
            ) from error


@dataclass(frozen=True)
class FeatureCache:
    """A directory of entries, with one subdirectory per namespace."""

    directory: Path

    def get_entry(self, namespace: str, *inputs: object) -> CacheEntry:
        """Return the entry keyed by `inputs`: all JSON values that the result depends on."""
        digest = hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()
        return CacheEntry(self.directory / namespace / f"{digest[:32]}.npz")

    def refresh_listings(self) -> None:
        """Open each directory, which makes NFS discard its cached negative lookups."""
        with suppress(FileNotFoundError):
            os.scandir(self.directory.parent).close()
            for subdirectory in self.directory.glob("*/"):
                os.scandir(subdirectory).close()


@contextmanager
def open_feature_cache(executor: Executor, *, persistent: bool) -> Iterator[FeatureCache]:
    """Open the user's cache or, unless `persistent`, a temporary one.

    Features are too large to keep in memory. The workers of `executor` can write to either cache.
    """
    if persistent:
        directory = (get_cache_directory() / "features").absolute()
        for subdirectory in directory.glob("*/"):
            remove_partial_files(subdirectory, min_age_seconds=_STALE_FILE_SECONDS)
        yield FeatureCache(directory)
    else:
        parent = get_cache_directory() if executor.is_distributed else None
        with create_temporary_directory(parent) as directory:
            yield FeatureCache(directory)
