"""Loading of a render configuration from a YAML file and command-line overrides."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

import actlets_assets
from actlets_common.errors import ActletsError

from .introspection import describe_allowed_values
from .schema import RenderConfig
from .suggestions import describe_unknown_key, find_similar_name

DEFAULT_CONFIG_NAME = "render_config.yaml"
MAX_CONFIG_BYTES = 2**20
_BUNDLED_ASSET_LISTERS = {
    "characters": actlets_assets.list_characters,
    "backgrounds": actlets_assets.list_backgrounds,
}
# Keyed by a substring of PyYAML's error message.
_YAML_ERROR_HINTS = {
    "'\\t'": "; indent YAML with spaces, not tabs",
    "'`'": "; remove the ``` lines of the Markdown code fence",
    "alias": '; put a value that starts with * in quotes, as in "*_01"',
}
_BOUND_ERROR_TYPES = {"greater_than", "greater_than_equal", "less_than", "less_than_equal"}


class ConfigError(ActletsError):
    """A setting is invalid."""


class _StringLoader(yaml.BaseLoader):
    """Loads scalars as strings for the schema to convert: YAML parses 01_01 as an integer."""

    def construct_scalar(self, node: Any) -> Any:
        is_null = node.style is None and node.value.lower() in {"", "~", "null", "none"}
        return None if is_null else node.value

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        seen_keys = set()
        for key_node, _ in node.value:
            key = key_node.value
            if isinstance(key_node, yaml.ScalarNode) and key in seen_keys:
                raise yaml.MarkedYAMLError(None, None, f"{key} is set twice", key_node.start_mark)
            seen_keys.add(str(key))
        return super().construct_mapping(node, deep)


def find_default_config_file() -> Path | None:
    """Find render_config.yaml in the current directory, or else in the source checkout."""
    parent_directories = Path(__file__).parents
    directories = (
        [Path(), parent_directories[3]] if parent_directories[2].name == "render" else [Path()]
    )
    candidates = (directory / DEFAULT_CONFIG_NAME for directory in directories)
    return next(filter(Path.is_file, candidates), None)


def load_config(
    base_config: str | Path | RenderConfig | None,
    settings: Sequence[str] = (),
    options: Mapping[str, object] | None = None,
    *,
    source: str = "the command line",
) -> RenderConfig:
    """Load `base_config`, usually a path, then apply the KEY=VALUE `settings`, then `options`.

    Input paths in a file are relative to that file, and all other paths to the current directory.
    Errors in `settings` and `options` are attributed to `source`.
    """
    if isinstance(base_config, str | os.PathLike):
        path = Path(base_config)
        base_config = _resolve_paths(
            _validate_config(read_yaml(path), str(base_config)), path.parent
        )
    values = base_config.model_dump() if base_config else {}
    for setting in settings:
        _set_nested_value(values, *_parse_setting(setting))
    for key, value in (options or {}).items():
        if value not in (None, []):
            values[key] = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    config = _resolve_paths(_validate_config(values, source), Path())
    _validate_asset_files(config)
    return config


def read_yaml(path: Path) -> dict[str, Any]:
    """Read a YAML mapping whose scalars are returned as strings or None."""
    if not path.is_file():
        raise ConfigError(f"{path}: no such config file")
    if (byte_count := path.stat().st_size) > MAX_CONFIG_BYTES:
        raise ConfigError(
            f"{path}: a config is at most {MAX_CONFIG_BYTES // 2**20} MB, got {byte_count} bytes"
        )
    values = _parse_yaml(path.read_bytes(), str(path)) or {}
    if not isinstance(values, dict):
        raise ConfigError(
            f"{path}: expected a mapping such as `seed: 3`, with a space after the colon"
        )
    return values


def _parse_yaml(text: bytes | str, source: str) -> Any:
    try:
        return yaml.load(text, _StringLoader)
    except yaml.MarkedYAMLError as error:
        line_suffix = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = _get_yaml_hint(error)
        raise ConfigError(f"{source}{line_suffix}: {error.problem}{hint}") from error
    except yaml.YAMLError as error:
        raise ConfigError(f"{source}: cannot be decoded as text; save it as UTF-8") from error
    except RecursionError:
        raise ConfigError(f"{source}: the YAML is nested too deeply") from None


def _get_yaml_hint(error: yaml.MarkedYAMLError) -> str:
    message = f"{error.context} {error.problem}"
    hint = next((hint for substring, hint in _YAML_ERROR_HINTS.items() if substring in message), "")
    if error.problem_mark and "\xa0" in (error.problem_mark.buffer or ""):
        hint += "; the text contains no-break spaces (U+00A0), as when copied from a web page"
    return hint


def _parse_setting(setting: str) -> tuple[list[str], Any]:
    """Split KEY=VALUE into the components of the dotted key and the parsed value."""
    key, separator, text = setting.partition("=")
    if not separator or not key.strip():
        raise ConfigError(f"--set {setting}: expected KEY=VALUE, such as seed=3")
    # The shell strips the quotes from a pattern, and YAML would parse a leading * as an alias.
    value = text.strip() if text.lstrip().startswith("*") else _parse_yaml(text, f"--set {setting}")
    return key.strip().split("."), value


def _set_nested_value(values: dict[str, Any], key_path: list[str], value: Any) -> None:
    """Assign `value` at `key_path`. A mapping is merged into an existing mapping."""
    *section_keys, last_key = key_path
    for key in section_keys:
        if not isinstance(values.get(key), dict):
            values[key] = {}
        values = values[key]
    if isinstance(value, dict) and isinstance(values.get(last_key), dict):
        values[last_key] |= value
    else:
        values[last_key] = value


def _validate_config(values: dict[str, Any], source: str) -> RenderConfig:
    try:
        return RenderConfig.model_validate(values)
    except ValidationError as error:
        messages = dict.fromkeys(map(_describe_error, error.errors()))
        raise ConfigError("\n".join(f"{source}: {message}" for message in messages)) from error


def _describe_error(error: ErrorDetails) -> str:
    if error["type"] in {"extra_forbidden", "invalid_key"}:
        return describe_unknown_key(error["loc"])
    value_suffix = f" is {error['input']!r}" if isinstance(error["input"], str) else ""
    key_path = [component for component in error["loc"] if isinstance(component, str)]
    message = error["msg"].removeprefix("Value error, ")
    if error["type"] in _BOUND_ERROR_TYPES and (bounds := describe_allowed_values(key_path)):
        message = f"expected {bounds}"
    return f"{'.'.join(key_path)}{value_suffix}: {message}"


def _expand_user(path: str) -> str:
    return os.path.expanduser(path)  # noqa: PTH111 (Path.expanduser raises on a name like ~draft)


def _resolve_paths(config: RenderConfig, base_directory: Path) -> RenderConfig:
    """Make the input paths absolute, and convert bundled asset names to lower case."""

    def resolve_path(path: str) -> str:
        return os.path.abspath(base_directory / _expand_user(path))  # noqa: PTH100 (keeps symlinks)

    updates: dict[str, Any] = {"out": _expand_user(config.out)}
    if config.motions:
        updates["motions"] = resolve_path(config.motions)
    if config.manifest:
        updates["manifest"] = resolve_path(config.manifest)
    for key, list_bundled_names in _BUNDLED_ASSET_LISTERS.items():
        names = (
            name.lower() if name.lower() in list_bundled_names() else resolve_path(name)
            for name in getattr(config, key)
        )
        updates[key] = list(dict.fromkeys(names))
    return config.model_copy(update=updates)


def _validate_asset_files(config: RenderConfig) -> None:
    for key, list_bundled_names in _BUNDLED_ASSET_LISTERS.items():
        bundled_names = list_bundled_names()
        for path in (Path(name) for name in getattr(config, key) if name not in bundled_names):
            if not path.is_file():
                similar_name = find_similar_name(path.name, bundled_names)
                hint = f"The nearest bundled name is '{similar_name}'. " if similar_name else ""
                raise ConfigError(
                    f"{key}: '{path.name}' is not bundled, and {path} is not a file. {hint}"
                    f"The bundled names are {', '.join(bundled_names)}."
                )
