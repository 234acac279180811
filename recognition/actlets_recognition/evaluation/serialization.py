"""The contents of results.json. docs/evaluating.md specifies the keys."""

from importlib.metadata import version
from pathlib import Path

from ..classification.kernel import SVM_C
from ..classification.weighting import RIDGE_PENALTY, TOTAL_WEIGHT, has_learned_weights
from .accuracy import Accuracy
from .paper_comparison import select_paper_results
from .runner import Evaluation

RESULTS_FORMAT_VERSION = 1


def serialize_evaluation(evaluation: Evaluation) -> dict[str, object]:
    """Return `evaluation` as JSON values, with paths relative to the dataset directory."""
    coverage = evaluation.partial_coverage
    return {
        "format_version": RESULTS_FORMAT_VERSION,
        "actlets_version": version("actlets"),
        "protocol": evaluation.protocol.name,
        "clips": evaluation.clip_count,
        "classes": evaluation.classes,
        "folds": len(evaluation.folds),
        "partial": coverage is not None,
        "coverage": coverage,
        "channels": {
            key: _serialize_accuracy(accuracy) for key, accuracy in evaluation.accuracy.items()
        },
        "failed": [
            {
                "clip": format_clip_path(evaluation, path),
                "error": _remove_directory_prefix(evaluation, str(error)),
            }
            for path, error in evaluation.failures.items()
        ],
        "warnings": [
            _remove_directory_prefix(evaluation, warning) for warning in evaluation.warnings
        ],
        "notes": list(evaluation.notes),
        "settings": _serialize_settings(evaluation),
        "predictions": _serialize_predictions(evaluation),
        "content_groups": [
            [
                format_clip_path(evaluation, evaluation.examples[index].source.path)
                for index in group
            ]
            for group in evaluation.merged_groups
        ],
        "paper": {
            key: {"mean_class_accuracy": result.mean_class_accuracy, "per_class": result.per_class}
            for key, result in select_paper_results(evaluation).items()
        },
    }


def format_clip_path(evaluation: Evaluation, path: Path) -> str:
    """Return `path` relative to the dataset directory, with forward slashes."""
    return path.relative_to(evaluation.protocol.directory).as_posix()


def _serialize_accuracy(accuracy: Accuracy) -> dict[str, object]:
    return {
        "mean_class_accuracy": accuracy.mean_class_accuracy,
        "interval": accuracy.interval,
        "per_class": accuracy.per_class,
        "per_class_interval": accuracy.per_class_interval,
        "confusion": accuracy.confusion,
    }


def _serialize_settings(evaluation: Evaluation) -> dict[str, object]:
    settings: dict[str, object] = {"C": SVM_C}
    if has_learned_weights(evaluation.channels):
        settings |= {"total_weight": TOTAL_WEIGHT, "ridge": RIDGE_PENALTY}
    settings["channels"] = {
        channel.name: {**channel.settings(), **channel.get_learning_settings()}
        for channel in evaluation.channels
    }
    return settings


def _serialize_predictions(evaluation: Evaluation) -> list[dict[str, object]]:
    # Example indices and runs are the same for all channels.
    first_predictions = next(iter(evaluation.predictions.values()))
    return [
        {
            "clip": format_clip_path(evaluation, evaluation.examples[example_index].source.path),
            "run": int(first_predictions.runs[row]),
            "label": evaluation.examples[example_index].label,
            "predicted": {
                key: evaluation.classes[predictions.predicted_labels[row]]
                for key, predictions in evaluation.predictions.items()
            },
        }
        for row, example_index in enumerate(first_predictions.example_indices)
    ]


def _remove_directory_prefix(evaluation: Evaluation, message: str) -> str:
    # Joining a placeholder gives the prefix that pathlib uses, also for "." and "/".
    prefix = str(evaluation.protocol.directory / "_").removesuffix("_")
    return message.removeprefix(prefix)
