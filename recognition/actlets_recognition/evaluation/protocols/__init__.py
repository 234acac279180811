"""Evaluation protocols: the directory layout and the folds of each supported dataset."""

from pathlib import Path

from actlets_common.errors import DatasetError

from .base import PAPER_COLUMNS, EvaluationProtocol, Example, Fold
from .class_directories import ClassDirectoryProtocol
from .jhmdb import JhmdbProtocol
from .ucf_sports import UcfSportsProtocol
from .weizmann import WeizmannProtocol
from .youtube import YouTubeProtocol

__all__ = ["PAPER_COLUMNS", "EvaluationProtocol", "Example", "Fold", "open_protocol"]

_PROTOCOL_CLASSES: tuple[type[EvaluationProtocol], ...] = (
    UcfSportsProtocol,
    YouTubeProtocol,
    JhmdbProtocol,
    WeizmannProtocol,
    ClassDirectoryProtocol,
)


def open_protocol(name: str, directory: Path) -> EvaluationProtocol:
    """Create the protocol `name` for the dataset in `directory` or in one of its descendants."""
    for protocol_class in _PROTOCOL_CLASSES:
        if protocol_class.name == name:
            return protocol_class(directory)
    names = ", ".join(protocol_class.name for protocol_class in _PROTOCOL_CLASSES)
    raise DatasetError(f"unknown protocol {name!r}. Choose from: {names}.")
