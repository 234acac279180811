"""A release's render_config.yaml, which reproduces its clips."""

from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

import yaml

from ..dataset.layout import MANIFEST_NAME
from ..dataset.records import Clip, Header
from ..planning.rebuild import parse_overrides

# The header has the values of only the last run that added clips.
_PER_RUN_KEYS = ("select", "subjects", "mentions", "overrides")


def format_render_config(header: Header, clips: Sequence[Clip]) -> str:
    """Format the config for the version of actlets that rendered `clips`."""
    config = header.config
    values = {key: value for key, value in config.items() if key not in _PER_RUN_KEYS}
    if supports_manifest_key(header):
        values.pop("takes", None)
        values["manifest"] = MANIFEST_NAME
    else:
        values["select"] = sorted({clip.motion for clip in clips})
        values["overrides"] = _collect_overrides(config, clips)
    return yaml.safe_dump(values, sort_keys=False, allow_unicode=True, default_flow_style=None)


def supports_manifest_key(header: Header) -> bool:
    """Test whether a dataset was rendered by 0.3 or later, whose configs have `manifest`."""
    return not header.actlets_version.startswith(("0.1.", "0.2."))


def _collect_overrides(config: Mapping[str, Any], clips: Sequence[Clip]) -> dict[str, Any]:
    """Return the recorded overrides by file name."""
    character_names = {PurePosixPath(name).stem: name for name in config.get("characters", ())}
    overrides = {}
    for clip in clips:
        recorded_overrides = parse_overrides(clip)
        character_name = character_names.get(clip.character, clip.character)
        for name, override in (
            (f"{clip.motion}.bvh", recorded_overrides.motion),
            (character_name, recorded_overrides.character),
        ):
            if values := override.model_dump(exclude_defaults=True):
                overrides[name] = values
    return overrides
