"""Checks that a run's settings and software match those of the dataset that it adds to."""

import json
from pathlib import Path, PureWindowsPath
from typing import Any

from actlets_common.errors import DatasetError

from ..dataset.records import Header

OUTPUT_CONFLICT_HINT = "Choose another --out, or delete that directory."
# These may differ between runs, because each clip's record captures their effect on it.
_PER_CLIP_KEYS = ("motions", "select", "subjects", "mentions", "overrides", "takes")
_ASSET_KEYS = ("characters", "backgrounds")


def remove_local_paths(settings: dict[str, Any]) -> dict[str, Any]:
    """Return `settings` with base names for paths. The records have the files' checksums."""
    base_names: dict[str, Any] = {
        key: [_get_base_name(path) for path in settings[key]]
        for key in _ASSET_KEYS
        if isinstance(settings.get(key), list)
    }
    if settings.get("motions"):
        is_home_directory = settings["motions"] == str(
            Path.home()
        )  # its base name is the user name
        base_names["motions"] = (
            "" if is_home_directory else _get_base_name(settings["motions"])
        ) or "motions"
    return settings | base_names


def validate_settings(
    directory: Path, stored_settings: dict[str, Any], current_settings: dict[str, Any]
) -> None:
    """Raise DatasetError unless `current_settings` are compatible with `stored_settings`."""
    _validate_equal(
        directory,
        _flatten_global_settings(stored_settings),
        _flatten_global_settings(current_settings),
    )
    if stored_settings.get("takes", 1) > current_settings["takes"]:  # an increase only adds clips
        _validate_equal(directory, {"takes": stored_settings["takes"]}, current_settings)


def validate_software(directory: Path, stored_header: Header, current_header: Header) -> None:
    """Raise DatasetError unless both headers have the same format, software and renderer."""
    _validate_equal(
        directory,
        stored_header.model_dump(exclude={"config"}),
        current_header.model_dump(exclude={"config"}),
    )


def is_same_minor_version(first_version: str, second_version: str) -> bool:
    """Test whether two actlets versions differ only in the patch number, so render identically."""
    return first_version.split(".")[:2] == second_version.split(".")[:2]


def _get_base_name(path: object) -> str:
    return PureWindowsPath(str(path)).name  # accepts both "/" and "\" as separators


def _flatten_global_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Return the settings that affect every clip, by dotted key."""
    flat_settings: dict[str, Any] = {}
    for key, value in remove_local_paths(settings).items():
        if key in _PER_CLIP_KEYS:
            continue
        if isinstance(value, dict):
            flat_settings |= {f"{key}.{subkey}": subvalue for subkey, subvalue in value.items()}
        else:
            flat_settings[key] = value
    return flat_settings


def _validate_equal(
    directory: Path, stored_values: dict[str, Any], current_values: dict[str, Any]
) -> None:
    differences = [
        f"{key} was {json.dumps(value)} and is now {json.dumps(current_values.get(key))}"
        for key, value in stored_values.items()
        if value != current_values.get(key)
    ]
    if differences:
        raise DatasetError(
            f"{directory}: contains a dataset that was rendered differently: "
            f"{'; '.join(differences)}. {OUTPUT_CONFLICT_HINT}"
        )
