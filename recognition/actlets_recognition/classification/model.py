"""The model file: a classifier and its bank. docs/own-videos.md specifies the format."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field, PositiveInt

from actlets_common.errors import ActletsError
from actlets_common.parallel.executor import unwrap_result
from actlets_common.parallel.factory import open_executor
from actlets_training.archive import ArchiveFormat, ArchiveReader
from actlets_training.bank import Bank, BankError

from ..features.channels import Arrays, Channel, ChannelOptions, create_channels, list_channel_names
from .classifier import Classifier, FittedChannel, ModelError, Prediction
from .kernel import KernelSvm

MODEL_FORMAT = ArchiveFormat(
    "model", "an actlets model", version=1, max_bytes=4 * 2**30, error_class=ModelError
)


class _ChannelHeader(BaseModel, frozen=True):
    """The schema of one item of `channels` in model.json. The aliases are the stored keys."""

    name: str = Field(alias="name")
    settings: dict[str, Any] = Field(alias="settings")


class _ModelHeader(BaseModel, frozen=True, allow_inf_nan=False):
    """The schema of model.json. The aliases are the stored keys."""

    actlets_version: str = Field(alias="actlets_version")
    classes: list[str] = Field(alias="classes", min_length=2)
    clip_counts: list[PositiveInt] = Field(alias="clips")
    accuracy: float | None = Field(alias="accuracy")
    channels: list[_ChannelHeader] = Field(alias="channels", min_length=1)
    sharpness: float = Field(alias="sharpness", gt=0, le=1000)
    appearance_model: str | None = Field(alias="appearance_model")


@dataclass(frozen=True, eq=False)
class _StoredModel:
    """The validated contents of a model file. The dictionaries are keyed by channel name."""

    header: _ModelHeader
    bank: Bank
    svm: KernelSvm
    codebooks: dict[str, Arrays]
    training_vectors: dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted classifier, the bank that it uses, and its training metadata."""

    classifier: Classifier = field(repr=False)
    bank: Bank = field(repr=False)
    # Number of training clips, by class name.
    clip_counts: Mapping[str, int]
    # Cross-validated mean class accuracy in per cent, or None if there were too few clips.
    accuracy: float | None
    # Name of the appearance channel's image model, or None for the default.
    appearance_model: str | None = None

    @property
    def classes(self) -> list[str]:
        return self.classifier.classes

    @property
    def channels(self) -> list[str]:
        return [fitted_channel.channel.name for fitted_channel in self.classifier.channels]

    def save(self, path: str | Path) -> None:
        """Write the model atomically. An existing file is overwritten only if it is a model."""
        MODEL_FORMAT.validate_output_path(Path(path))
        MODEL_FORMAT.write_archive(Path(path), _serialize_model(self))


def load_model(path: str | Path, *, appearance_model: str | None = None) -> Model:
    """Load a model file.

    A model fitted with `appearance_model` requires that argument here too: the contents of a file
    never determine which other files are read or downloaded.
    """
    stored_model = MODEL_FORMAT.read_archive(Path(path), _parse_model)
    header = stored_model.header
    if header.appearance_model and not appearance_model:
        raise ModelError(
            f"{path}: was fitted with appearance_model={header.appearance_model!r}. "
            "Pass that model as --appearance-model."
        )
    options = ChannelOptions(stored_model.bank, appearance_model)
    fitted_channels = [
        FittedChannel(
            _restore_channel(str(path), channel_header, options, header.actlets_version),
            stored_model.codebooks[channel_header.name],
            stored_model.training_vectors[channel_header.name],
        )
        for channel_header in header.channels
    ]
    classifier = Classifier(fitted_channels, stored_model.svm, header.sharpness, str(path))
    clip_counts = dict(zip(header.classes, header.clip_counts, strict=True))
    return Model(
        classifier, stored_model.bank, clip_counts, header.accuracy, header.appearance_model
    )


def resolve_model(model: Model | str | Path) -> Model:
    """Return `model`, loading it first if it is a path."""
    return model if isinstance(model, Model) else load_model(model)


def predict(
    model: Model | str | Path, videos: Iterable[str | Path], *, workers: int | None = None
) -> list[Prediction]:
    """Return one prediction per video, in input order. An unreadable video raises ActletsError."""
    if isinstance(videos, str | Path):
        raise TypeError(f"videos must be a list of paths, such as [{str(videos)!r}]")
    video_paths = list(map(Path, videos))
    classifier = resolve_model(model).classifier
    with open_executor(workers) as executor:
        results = classifier.predict(video_paths, executor)
    return [unwrap_result(results[path]) for path in video_paths]


def _serialize_model(model: Model) -> dict[str, bytes]:
    """Return the archive entries of `model`, by entry name."""
    fitted_channels, svm = model.classifier.channels, model.classifier.svm
    header = {
        "actlets_version": version("actlets"),
        "classes": model.classes,
        "clips": [model.clip_counts[name] for name in model.classes],
        "accuracy": model.accuracy,
        "channels": [
            {
                "name": fitted_channel.channel.name,
                "settings": _serialize_channel_settings(fitted_channel.channel),
            }
            for fitted_channel in fitted_channels
        ],
        "sharpness": model.classifier.sharpness,
        "appearance_model": model.appearance_model,
    }
    _ModelHeader.model_validate(header)  # Never write a header that load_model would reject.
    array_directories = {
        "svm": {
            "scales": svm.scales,
            "coefficients": svm.coefficients,
            "intercepts": svm.intercepts,
        },
        "vectors": {
            fitted_channel.channel.name: fitted_channel.training_vectors.astype(np.float16)
            for fitted_channel in fitted_channels
        },
        **{
            f"codebooks/{fitted_channel.channel.name}": fitted_channel.codebook
            for fitted_channel in fitted_channels
        },
    }
    bank_entries = {f"bank/{name}": content for name, content in model.bank.to_entries().items()}
    return MODEL_FORMAT.encode_entries(header, array_directories) | bank_entries


def _serialize_channel_settings(channel: Channel) -> dict[str, Any]:
    settings = {
        "features": dict(channel.settings()),
        "learning": dict(channel.get_learning_settings()),
    }
    # The round trip converts tuples to lists, so the result compares equal to stored settings.
    return json.loads(json.dumps(settings))


def _restore_channel(
    model_name: str, header: _ChannelHeader, options: ChannelOptions, stored_version: str
) -> Channel:
    """Create the channel named in `header`, and check that its settings equal the stored ones."""
    if header.name not in list_channel_names():
        raise ModelError(
            f"{model_name}: uses the channel {header.name!r}, which this version of actlets does "
            "not support. Upgrade actlets."
        )
    try:
        (channel,) = create_channels([header.name], options)
    except BankError:  # Its message already names the file.
        raise
    except ActletsError as error:
        raise ModelError(f"{model_name}: uses the channel {header.name!r}, but {error}") from error
    if (current_settings := _serialize_channel_settings(channel)) != header.settings:
        raise ModelError(
            f"{model_name}: the settings of the channel {header.name!r} differ from those stored "
            f"by actlets {stored_version}: expected {header.settings}, got {current_settings}. "
            "Use the version and options that fitted the model, or fit it again."
        )
    return channel


def _parse_model(reader: ArchiveReader) -> _StoredModel:
    """Read and validate an open model file. Invalid contents raise KeyError or ValueError."""
    header = _ModelHeader.model_validate(MODEL_FORMAT.read_header(reader))
    channel_names = [channel.name for channel in header.channels]
    class_count, clip_count = len(header.classes), sum(header.clip_counts)
    if len(set(header.classes)) < class_count:
        raise ValueError(f"classes must be unique, got {header.classes}")
    if len(header.clip_counts) != class_count:
        raise ValueError(f"clips must have {class_count} items, got {len(header.clip_counts)}")
    if len(set(channel_names)) < len(channel_names):
        raise ValueError(f"channels must be unique, got {channel_names}")

    svm_arrays, vector_arrays = reader.read_arrays("svm"), reader.read_arrays("vectors")
    svm = KernelSvm(
        np.array(header.classes),
        _get_float_array(svm_arrays, "scales", (len(channel_names),)),
        _get_float_array(svm_arrays, "coefficients", (clip_count, class_count)),
        _get_float_array(svm_arrays, "intercepts", (class_count,)),
    )
    if (svm.scales < 0).any():
        raise ValueError(f"scales must be >= 0, got {svm.scales.tolist()}")
    codebooks, training_vectors = {}, {}
    for name in channel_names:
        codebooks[name] = _read_codebook(reader, name)
        expected_shape = clip_count, vector_arrays[name].size // clip_count
        training_vectors[name] = _get_float_array(vector_arrays, name, expected_shape).astype(
            np.float32
        )
    bank = Bank.from_archive(reader.open_directory("bank"))
    return _StoredModel(header, bank, svm, codebooks, training_vectors)


def _read_codebook(reader: ArchiveReader, channel_name: str) -> Arrays:
    directory = f"codebooks/{channel_name}"
    codebook = reader.read_arrays(directory)
    for name, array in codebook.items():
        if array.dtype.kind not in "biuf":
            raise ValueError(f"{directory}/{name} must be numeric, got dtype {array.dtype}")
    return codebook


def _get_float_array(arrays: Arrays, name: str, expected_shape: tuple[int, ...]) -> np.ndarray:
    """Return `arrays[name]` if it is a finite floating-point array of `expected_shape`."""
    array = arrays[name]
    if array.dtype.kind != "f" or array.shape != expected_shape:
        raise ValueError(
            f"array {name!r} must be floating-point with shape {expected_shape}, "
            f"got {array.dtype} with shape {array.shape}"
        )
    if not np.isfinite(array).all():
        raise ValueError(f"array {name!r} contains NaN or infinity")
    return array
