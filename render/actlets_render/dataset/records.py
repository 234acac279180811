"""The schema of dataset.json, manifest.jsonl and release.json. See docs/dataset-format.md.

The field names of these classes, in their order, are the keys of the stored files. Renaming or
reordering a field changes the format; tests/render/dataset/test_records.py pins them.
"""

import re
from codecs import BOM_UTF8
from pathlib import PureWindowsPath
from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError

from actlets_common.errors import DatasetError

FORMAT_VERSION = 1
RELEASE_FORMAT = 1

type Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = get_args(Split.__value__)

_CMU_NAME_PATTERN = re.compile(r"(\d{2,3})_\d{2,3}(?!\d)")
_PATH_CONFIG_KEYS = {"motions", "characters", "backgrounds", "out"}


class FormatVersions(BaseModel):
    """The version keys of dataset.json and release.json, which every format version has."""

    format_version: int = 0
    release_format: int = 0


class Header(BaseModel, frozen=True):
    """The contents of dataset.json."""

    format_version: int
    config: dict[str, Any]
    actlets_version: str
    blender_version: str
    renderer: str = ""  # GL_RENDERER

    def get_public_config(self) -> dict[str, Any]:
        """Return the config with every path reduced to its base name, for publication."""
        path_keys = _PATH_CONFIG_KEYS & self.config.keys()
        return self.config | {key: _strip_directories(self.config[key]) for key in path_keys}


class Clip(BaseModel):
    """One record of manifest.jsonl. The clip's other sampled parameters are extra fields."""

    model_config = ConfigDict(frozen=True, extra="allow")

    id: str = Field(pattern=r"^[^/\\\x00]+$")
    motion: str
    character: str
    background: str
    view: str
    frames: int = Field(ge=1, le=10**9)
    fps: int | float = Field(ge=0.001, le=10**6)
    motion_checksum: str = ""
    inputs: dict[str, Any] = {}  # the clip's overrides, and the checksums of user-supplied assets
    checksums: dict[str, str] = {}  # SHA-256 of the clip's files, by extension

    # The motion's identity is in extra fields, because a default would change an old record's seal.

    def has_motion_identity(self) -> bool:
        """Test whether the motion was identified by content. Versions before 0.3 used its name."""
        return hasattr(self, "cmu_trial")

    def get_motion_path(self) -> str:
        """Return the motion's POSIX path below `motions`. Versions before 0.3 stored the stem."""
        return str(getattr(self, "motion_path", "") or f"{self.motion}.bvh")

    def get_subject(self) -> str:
        """Return the number of the motion's CMU subject, or "" for any other motion."""
        subject = str(getattr(self, "subject", "") or "")
        if subject or self.has_motion_identity():
            return subject
        match = _CMU_NAME_PATTERN.match(self.motion)
        return str(int(match[1])) if match else ""


class ReleasedClip(Clip):
    """One record of a release's manifest: the dataset's record plus the location of its files."""

    split: Split
    key: str = Field(pattern=r"^[A-Za-z0-9_-]{1,90}$")  # the WebDataset sample key
    shard: str = Field(pattern=r"^shards/[a-z]+-[0-9]+\.tar$")
    members: dict[str, tuple[NonNegativeInt, NonNegativeInt]]  # byte offset and size, by extension


class Release(BaseModel, frozen=True):
    """The contents of release.json."""

    release_format: int
    name: str
    version: str
    actlets_version: str  # the version that built the release
    manifest_sha256: str  # identifies the source dataset
    about: dict[str, Any]  # the publisher's remaining metadata
    dataset: Header


def parse_record[Record: BaseModel](schema: type[Record], content: bytes, source: str) -> Record:
    """Parse the JSON `content` as `schema`. `source` prefixes the message of a DatasetError."""
    try:
        return schema.model_validate_json(content.removeprefix(BOM_UTF8))
    except ValidationError as error:
        first_error = error.errors()[0]
        key_path = " ".join(map(str, first_error["loc"]))
        raise DatasetError(f"{source}: damaged: {key_path} {first_error['msg']}") from error


def _strip_directories(value: Any) -> Any:
    if isinstance(value, list):
        return [_strip_directories(item) for item in value]
    # PureWindowsPath accepts both "/" and "\" as separators.
    return PureWindowsPath(value).name if isinstance(value, str) else value
