"""Croissant 1.0 metadata, which dataset search engines and loaders read."""

from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from ..dataset.records import ReleasedClip
from .about import About
from .layout import CARD_NAME, CREDITS_NAME, RECORDS_NAME

_CROISSANT_TERMS = (
    "citeAs column extract field fileProperty fileObject fileSet format includes isLiveDataset "
    "jsonPath key md5 parentField path recordSet references regex repeated replace samplingRate "
    "separator source subField transform equivalentProperty"
)
_JSON_LD_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    **{term: f"cr:{term}" for term in _CROISSANT_TERMS.split()},
}
_MEDIA_TYPES = {
    ".jpg": "image/jpeg",
    ".json": "application/json",
    ".jsonl": "application/jsonlines",
    ".md": "text/markdown",
    ".tar": "application/x-tar",
    ".yaml": "application/yaml",
}
# Name, media type and description of the shard members, by extension.
_FILE_SETS = {
    "mp4": ("videos", "video/mp4", "A clip's H.264 video."),
    "npz": ("tracks", "application/x-npz", "A clip's joints and cameras, as NumPy arrays."),
    "h5": ("passes", "application/x-hdf5", "A clip's per-pixel ground truth."),
}
# Data type and description of the manifest keys that clips.json repeats.
_RECORD_FIELDS = {
    "id": ("Text", "The clip's name."),
    "key": ("Text", "The name of the clip's files in its shard, without the suffix."),
    "shard": ("Text", "The tar file that contains the clip."),
    "split": ("Text", "train, validation or test."),
    "motion": ("Text", "The motion file's name, without the suffix."),
    "character": ("Text", "The character that performs the motion."),
    "background": ("Text", "The background of the scene."),
    "view": ("Text", "The camera's view of the character: a side, or an angle in degrees."),
    "frames": ("Integer", "The frame count of the video and of the tracks."),
    "fps": ("Float", "Frames per second."),
}


def build_clip_records(clips: Sequence[ReleasedClip]) -> list[dict[str, Any]]:
    """Build the content of clips.json.

    The manifest cannot be the record source: in JSON Lines, mlcroissant parses "01_01" as 101.
    """
    return [{name: getattr(clip, name) for name in _RECORD_FIELDS} for clip in clips]


def build_croissant_metadata(
    about: About,
    summary: str,
    file_entries: Mapping[str, tuple[int, str]],
    extensions: Sequence[str],
) -> dict[str, Any]:
    """Build the content of croissant.json.

    `file_entries` maps relative paths to (byte count, SHA-256). `extensions` are those of the
    shard members.
    """
    shard_references = [{"@id": name} for name in file_entries if name.endswith(".tar")]
    default_licence = {
        "@type": "sc:CreativeWork",
        "name": "Not stated",
        "description": f"{CARD_NAME} and {CREDITS_NAME} list the terms of the rendered assets.",
    }
    optional_properties = {
        "url": about.url,
        "citeAs": about.citation,
        "datePublished": about.date and about.date.isoformat(),
        "creator": about.creator and {"@type": "sc:Organization", "name": about.creator},
    }
    return {
        "@context": _JSON_LD_CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": about.name,
        "version": about.version,
        "description": f"{about.description}\n\n{summary}".strip(),
        "license": about.licence or default_licence,
        **{key: value for key, value in optional_properties.items() if value},
        "keywords": ["synthetic video", "motion capture", "human pose", "action recognition"],
        "distribution": [
            *(
                _build_file_object(name, byte_count, checksum)
                for name, (byte_count, checksum) in file_entries.items()
            ),
            *(_build_file_set(extension, shard_references) for extension in extensions),
        ],
        "recordSet": [
            {
                "@type": "cr:RecordSet",
                "@id": "clips",
                "name": "clips",
                "description": "One record for each clip.",
                "key": {"@id": "clips/key"},
                "field": [_build_field(name) for name in _RECORD_FIELDS],
            }
        ],
    }


def _build_file_object(name: str, byte_count: int, checksum: str) -> dict[str, Any]:
    return {
        "@type": "cr:FileObject",
        "@id": name,
        "name": name,
        "contentUrl": name,
        "contentSize": f"{byte_count} B",
        "encodingFormat": _MEDIA_TYPES[PurePosixPath(name).suffix],
        "sha256": checksum,
    }


def _build_file_set(extension: str, shard_references: list[dict[str, str]]) -> dict[str, Any]:
    name, media_type, description = _FILE_SETS[extension]
    return {
        "@type": "cr:FileSet",
        "@id": name,
        "name": name,
        "description": description,
        "containedIn": shard_references,
        "encodingFormat": media_type,
        "includes": f"*.{extension}",
    }


def _build_field(name: str) -> dict[str, Any]:
    data_type, description = _RECORD_FIELDS[name]
    return {
        "@type": "cr:Field",
        "@id": f"clips/{name}",
        "name": name,
        "description": description,
        "dataType": f"sc:{data_type}",
        "source": {"fileObject": {"@id": RECORDS_NAME}, "extract": {"jsonPath": f"$[*].{name}"}},
    }
