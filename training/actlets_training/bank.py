"""The bank file: trained actlets and their provenance. See docs/training.md."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, ValidationError

from actlets_assets import ASSET_DIRECTORY
from actlets_common.errors import ActletsError

from .archive import ArchiveFormat, ArchiveReader
from .schema import StoredRecord

_PRETRAINED_DIRECTORY = ASSET_DIRECTORY / "banks"


class BankError(ActletsError):
    """A file is not a bank, or is corrupt."""


BANK_FORMAT = ArchiveFormat(
    "bank", "an actlet bank", version=1, max_bytes=2**30, error_class=BankError
)


class Provenance(StoredRecord, frozen=True):
    """The inputs of a training run. Banks are distributed, so paths are reduced to base names."""

    command: Annotated[str, Field(alias="command")]
    seed: Annotated[int, Field(alias="seed")]
    actlets_version: Annotated[str, Field(alias="actlets_version")]
    blender_version: Annotated[str, Field(alias="blender_version")]
    dataset_config: Annotated[dict[str, Any], Field(alias="dataset_config")]
    dataset_sha256: Annotated[str, Field(alias="dataset_sha256")]
    train_clip_ids: Annotated[tuple[str, ...], Field(alias="trained_on")]
    holdout_clip_ids: Annotated[tuple[str, ...], Field(alias="held_out")]
    train_frame_count: Annotated[int, Field(alias="frames")]


class _BankHeader(StoredRecord, frozen=True):
    recipe: Annotated[str, Field(alias="recipe")]
    settings: Annotated[dict[str, Any], Field(alias="settings")]
    provenance: Annotated[Provenance, Field(alias="provenance")]


@dataclass(frozen=True, eq=False)
class ActletTable:
    """The recipe-independent metadata of N actlets."""

    joint: np.ndarray  # (N,) names
    view: np.ndarray  # (N,) front, left, right or any
    trajectory: np.ndarray  # (N, L, 2) mean displacements per frame, in character heights
    cluster_size: np.ndarray  # (N,) the number of training trajectories
    average_precision: np.ndarray  # (N,) on held-out clips; NaN if they contain no positive
    chance_precision: np.ndarray  # (N,) the fraction of positives in them; NaN likewise

    def __post_init__(self) -> None:
        actlet_count = self.joint.size
        for key, column in self.to_arrays().items():
            if column.dtype.kind not in ("U" if key in ("joint", "view") else "if"):
                raise ValueError(f"{key} has the unsupported dtype {column.dtype}")
            expected_ndim = 3 if key == "trajectory" else 1
            if column.ndim != expected_ndim or len(column) != actlet_count:
                raise ValueError(
                    f"{key} has shape {column.shape}, "
                    f"expected ndim={expected_ndim} and {actlet_count} rows"
                )
        if not actlet_count or self.trajectory.shape[2] != 2:
            raise ValueError(
                f"trajectory has shape {self.trajectory.shape}, expected (N, L, 2) with N > 0"
            )

    def __len__(self) -> int:
        return len(self.joint)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """Create a table from the arrays of a bank's `actlets` directory."""
        return cls(
            joint=arrays["joint"],
            view=arrays["view"],
            trajectory=arrays["trajectory"],
            cluster_size=arrays["cluster_size"],
            average_precision=arrays["average_precision"],
            chance_precision=arrays["chance"],
        )

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the columns under their stored keys."""
        return {
            "joint": self.joint,
            "view": self.view,
            "trajectory": self.trajectory,
            "cluster_size": self.cluster_size,
            "average_precision": self.average_precision,
            "chance": self.chance_precision,
        }

    def compute_mean_precision(self) -> tuple[float, float] | None:
        """Return the mean average precision and mean chance precision, or None if all are NaN."""
        is_evaluated = ~np.isnan(self.average_precision)
        if not is_evaluated.any():
            return None
        return (
            float(self.average_precision[is_evaluated].mean()),
            float(self.chance_precision[is_evaluated].mean()),
        )


@dataclass(frozen=True, eq=False)
class Bank:
    """Trained actlets. The recipe defines the contents of `settings` and `parameters`."""

    recipe: str
    settings: Mapping[str, Any]
    provenance: Provenance = field(repr=False)
    actlets: ActletTable = field(repr=False)
    parameters: Mapping[str, np.ndarray] = field(repr=False)
    # The bank's name in error messages, usually its path.
    source: str = "the bank"

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read the bank file at `path`."""
        return BANK_FORMAT.read_archive(path, cls.from_archive)

    @classmethod
    def pretrained(cls, recipe: str) -> Self:
        """Load the bundled bank of `recipe`."""
        path_by_recipe = {path.stem: path for path in sorted(_PRETRAINED_DIRECTORY.glob("*.bank"))}
        if recipe not in path_by_recipe:
            raise BankError(
                f"recipe={recipe!r} has no pretrained bank. "
                f"Recipes with one: {', '.join(path_by_recipe)}."
            )
        return cls.load(path_by_recipe[recipe])

    @classmethod
    def from_archive(cls, reader: ArchiveReader) -> Self:
        """Read the entries of `to_entries` from a bank file or from a directory of a model file."""
        header = _BankHeader.from_dict(BANK_FORMAT.read_header(reader))
        actlets = ActletTable.from_arrays(reader.read_arrays("actlets"))
        parameters = reader.read_arrays("parameters")
        return cls(
            header.recipe, header.settings, header.provenance, actlets, parameters, reader.source
        )

    def to_entries(self) -> dict[str, bytes]:
        """Serialize the bank to archive entries by name."""
        header = {
            "recipe": self.recipe,
            "settings": dict(self.settings),
            "provenance": self.provenance.to_dict(),
        }
        array_directories = {"actlets": self.actlets.to_arrays(), "parameters": self.parameters}
        return BANK_FORMAT.encode_entries(header, array_directories)

    def save(self, path: Path) -> None:
        """Write the bank atomically. Equal banks give identical files."""
        BANK_FORMAT.write_archive(path, self.to_entries())

    def compute_digest(self) -> str:
        """Return the SHA-256 of the entries. Models and cache keys store it, so it is stable."""
        digest = hashlib.sha256()
        for name, content in self.to_entries().items():
            digest.update(name.encode() + content)
        return digest.hexdigest()

    def parse_settings[T: StoredRecord](self, settings_class: type[T]) -> T:
        """Convert `settings` to a recipe's `settings_class`, or raise BankError."""
        try:
            return settings_class.from_dict(self.settings)
        except ValidationError as error:
            raise BANK_FORMAT.convert_validation_error(self.source, error) from error

    def validate_parameters(self, expected_shapes: Mapping[str, tuple[int, ...]]) -> None:
        """Raise BankError unless every named parameter is a finite float32 array of its shape."""
        for name, expected_shape in expected_shapes.items():
            values = self.parameters.get(name)
            if values is None:
                cause = "is missing"
            elif values.shape != expected_shape or values.dtype != np.float32:
                cause = f"is {values.dtype} {values.shape}, expected float32 {expected_shape}"
            elif not np.isfinite(values).all():
                cause = "contains non-finite values"
            else:
                continue
            raise BankError(f"{self.source}: the bank is corrupt (parameter {name!r} {cause})")
