"""Loads and caches characters, both bundled and user-supplied."""

from functools import lru_cache
from pathlib import Path

from ...character.model import Character, read_baked_character
from ...spec import CharacterSpec
from ..images import MAX_TEXTURE_SIDE_PIXELS, load_pixels, to_srgb_uint8
from .character_file import import_character


def load_character(spec: CharacterSpec) -> Character:
    """Return the character at `spec.path`. It is cached until the file is modified."""
    path = Path(spec.path)
    modification_time_ns = path.stat().st_mtime_ns if path.is_file() else None
    return _load_character_file(path, tuple(spec.joint_map.items()), modification_time_ns)


@lru_cache(maxsize=12)
def _load_character_file(
    path: Path, joint_pairs: tuple[tuple[str, str], ...], modification_time_ns: int | None
) -> Character:
    """Load a baked or a rigged character. `modification_time_ns` is only part of the cache key."""
    texture_path = path.with_suffix(".webp") if path.suffix == ".npz" else None
    if texture_path and texture_path.is_file():
        texture = to_srgb_uint8(*load_pixels(texture_path, MAX_TEXTURE_SIDE_PIXELS))
        return read_baked_character(path, texture)
    return import_character(path, dict(joint_pairs))
