"""The publisher's metadata of a release, from the `--about` file and the command's options.

The field names of these classes are the keys of the `--about` file and of `about` in release.json.
tests/render/release/test_about.py pins them.
"""

import datetime
import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import AliasChoices, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from ..config.loading import ConfigError, read_yaml
from ..config.schema import ConfigSection

type _Weight = Annotated[float, Field(ge=0)]

_LICENCE_ALIASES = AliasChoices("licence", "license")
_VERSION_PATTERN = re.compile(r"[vV]?([0-9]+)(\.[0-9]+)?(\.[0-9]+)?([-+][0-9A-Za-z.+-]+)?")


class LicenceTerms(ConfigSection):
    """The licence and attribution of an asset."""

    licence: str = Field(min_length=1, validation_alias=_LICENCE_ALIASES)
    credit: str = ""


class SplitWeights(ConfigSection):
    """The relative sizes of the splits. They have no fixed sum, so an omitted weight is 0."""

    train: _Weight
    validation: _Weight = 0
    test: _Weight = 0

    @model_validator(mode="after")
    def _validate_total(self) -> Self:
        if not self.train + self.validation + self.test:
            raise ValueError("at least one weight must be > 0")
        return self

    def to_dict(self) -> dict[str, float]:
        """Return the weights by split name."""
        return {"train": self.train, "validation": self.validation, "test": self.test}


class About(ConfigSection):
    """The contents of an `--about` file."""

    name: str = Field(default="actlets-dataset", pattern=r"^\S([^\n]{0,98}\S)?$")
    version: str = "1.0.0"
    description: str = ""
    licence: str = Field(default="", validation_alias=_LICENCE_ALIASES)
    creator: str = ""
    url: str = ""
    citation: str = ""
    date: datetime.date | None = None
    splits: SplitWeights = SplitWeights(train=80, validation=10, test=10)
    # The terms of the publisher's assets, by file name or glob pattern.
    motions: dict[str, LicenceTerms] = Field(default={})
    characters: dict[str, LicenceTerms] = Field(default={})
    backgrounds: dict[str, LicenceTerms] = Field(default={})


def load_about(path: str | Path | None, **options: str | None) -> About:
    """Load the YAML file at `path`, if any. `options` that are not None override its keys."""
    values = read_yaml(Path(path)) if path else {}
    overrides = {key: value for key, value in options.items() if value is not None}
    if "licence" in overrides:
        values.pop("license", None)
    try:
        about = About.model_validate(values | overrides)
    except ValidationError as error:
        messages = (
            _format_error(details, "--" if details["loc"][0] in overrides else f"{path}: ")
            for details in error.errors()
        )
        raise ConfigError("\n".join(messages)) from error
    return about.model_copy(update={"version": _normalize_version(about.version)})


def _format_error(error: ErrorDetails, prefix: str) -> str:
    cause = error["msg"].removeprefix("Value error, ")
    if error["type"] == "extra_forbidden":
        section = (About, SplitWeights, LicenceTerms)[min(len(error["loc"]), 3) - 1]
        cause = f"unknown key. Valid keys: {', '.join(section.model_fields)}"
    elif error["type"] == "string_pattern_mismatch":
        cause = f"expected one line of at most 100 characters, got {error['input']!r}"
    elif error["loc"] == ("date",):
        cause = f"expected a date as YYYY-MM-DD, such as 2026-11-05, got {error['input']!r}"
    elif error["type"] == "model_type":
        section = SplitWeights if error["loc"] == ("splits",) else LicenceTerms
        example = ", ".join(f"{key}: ..." for key in section.model_fields)
        cause = f"expected a mapping {{{example}}}, got {error['input']!r}"
    return f"{prefix}{'.'.join(map(str, error['loc']))}: {cause}"


def _normalize_version(version: str) -> str:
    """Expand `version` to the three components that Croissant requires: `v1.2` to `1.2.0`."""
    if not (match := _VERSION_PATTERN.fullmatch(version.strip())):
        raise ConfigError(f"version must have a form such as 1.0.0 or 2.1.0-rc1, got {version!r}")
    return f"{match[1]}{match[2] or '.0'}{match[3] or '.0'}{match[4] or ''}"
