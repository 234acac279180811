"""Writing WebDataset shards: tar files in which the members of a clip have a common key."""

import io
import re
import tarfile
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from actlets_common.errors import DatasetError
from actlets_common.io.atomic import write_atomically
from actlets_common.io.checksums import compute_stream_checksum

from ..dataset.clip_files import list_stored_suffixes
from ..dataset.reader import Dataset
from ..dataset.records import Clip, ReleasedClip, Split
from ..dataset.seal import SEAL_KEY
from .layout import get_shard_name
from .splits import hash_name

TARGET_SHARD_BYTES = 128 << 20
_MAX_KEY_PREFIX_LENGTH = 64


def write_shards(
    directory: Path, dataset: Dataset, split: Split, clips: Sequence[Clip]
) -> Iterator[ReleasedClip]:
    """Write the shards of `split`, yielding the manifest record of every clip.

    A shard is closed after the clip with which it reaches TARGET_SHARD_BYTES.
    """
    pending_clips, shard_index = deque(clips), 0
    while pending_clips:
        shard_name = get_shard_name(split, shard_index)
        with (
            write_atomically(directory / shard_name) as temporary_path,
            # The GNU format allows members larger than 8 GiB.
            tarfile.TarFile(
                temporary_path, "w", format=tarfile.GNU_FORMAT, copybufsize=1 << 20
            ) as archive,
        ):
            while pending_clips and archive.offset < TARGET_SHARD_BYTES:
                yield _add_clip(archive, dataset, pending_clips.popleft(), split, shard_name)
        shard_index += 1


def _compute_sample_key(clip_id: str) -> str:
    """Sanitize `clip_id`: WebDataset ends a key at its first dot, and reserves `__name__`."""
    prefix = re.sub(r"[^A-Za-z0-9_-]", "_", clip_id).lstrip("_-")[:_MAX_KEY_PREFIX_LENGTH]
    return prefix if prefix == clip_id else f"{prefix or 'clip'}-{hash_name(clip_id).hex()[:12]}"


def _add_clip(
    archive: tarfile.TarFile, dataset: Dataset, clip: Clip, split: Split, shard_name: str
) -> ReleasedClip:
    key, members, checksums = _compute_sample_key(clip.id), {}, {}
    for suffix in list_stored_suffixes(dataset, clip):
        extension = suffix.removeprefix(".")
        with dataset.stream(clip, suffix) as stream:
            checksum = checksums[extension] = compute_stream_checksum(stream)
            if checksum != clip.checksums.get(extension, checksum):
                path = dataset.get_display_path(clip, suffix)
                raise DatasetError(f"{path}: was modified during the build")
            members[extension] = _add_member(archive, key + suffix, stream)
    record = ReleasedClip.model_validate(
        clip.model_dump(exclude={SEAL_KEY})
        | {
            "checksums": checksums,
            "split": split,
            "key": key,
            "shard": shard_name,
            "members": members,
        }
    )
    sample_json = record.model_dump_json(exclude={"shard", "members"})
    _add_member(archive, f"{key}.json", io.BytesIO(sample_json.encode()))
    return record


def _add_member(archive: tarfile.TarFile, name: str, stream: BinaryIO) -> tuple[int, int]:
    """Append `stream` to `archive`, and return the byte offset and size of its content."""
    member = tarfile.TarInfo(name)  # No owner or mtime, so the archive is reproducible.
    member.size = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    archive.addfile(member, stream)
    padding_byte_count = -member.size % tarfile.BLOCKSIZE
    return archive.offset - padding_byte_count - member.size, member.size
