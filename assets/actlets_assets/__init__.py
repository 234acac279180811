"""Paths and metadata of the bundled characters, backgrounds, starter motions and banks."""

import json
from functools import cache
from pathlib import Path
from typing import Any

ASSET_DIRECTORY = Path(__file__).parent
STARTER_MOTION_DIRECTORY = ASSET_DIRECTORY / "motions"
CMU_TABLE_PATH = ASSET_DIRECTORY / "cmu" / "trials.json"


@cache
def list_characters() -> dict[str, dict[str, Any]]:
    """Return the description, licence and credit of each bundled character, sorted by name."""
    credits_path = ASSET_DIRECTORY / "characters" / "credits.json"
    return dict(sorted(json.loads(credits_path.read_bytes()).items()))


@cache
def list_backgrounds() -> dict[str, dict[str, Any]]:
    """Return the exposure, floor size, licence and credit of each bundled background, by name."""
    return json.loads((ASSET_DIRECTORY / "backgrounds" / "backgrounds.json").read_bytes())


def resolve_character_path(name_or_path: str) -> str:
    """Return the path of the bundled character `name_or_path`, or else the argument unchanged."""
    if name_or_path not in list_characters():
        return name_or_path
    return str(ASSET_DIRECTORY / "characters" / f"{name_or_path}.npz")


def get_background_settings(name_or_path: str) -> dict[str, Any]:
    """Return the paths and parameters of a bundled background, or only the path of any other."""
    if name_or_path not in list_backgrounds():
        return {"path": name_or_path}
    path_prefix = ASSET_DIRECTORY / "backgrounds" / name_or_path
    metadata = list_backgrounds()[name_or_path]
    return {
        "path": f"{path_prefix}.exr",
        "exposure": metadata["exposure"],
        "floor": f"{path_prefix}.floor.jpg",
        "floor_size": metadata["floor_size"],
    }
