"""The accuracy of the `best` recipe, for docs/best-recipe.md.

    python benchmarks/best_recipe.py DATA [--bank BANK] [--appearance] [--workers N]

DATA contains the directories `weizmann`, `action_youtube_naudio` and `everyday`.
"""

import argparse
from pathlib import Path

import numpy as np

from actlets_common.parallel.executor import Executor
from actlets_common.parallel.factory import open_executor
from actlets_recognition.evaluation.protocols import EvaluationProtocol, open_protocol
from actlets_recognition.evaluation.runner import evaluate_protocol
from actlets_recognition.features.cache import open_feature_cache
from actlets_recognition.features.channels import Arrays, Channel, Clip
from actlets_recognition.features.channels._neural import NeuralActletChannel, compute_moment_vector
from actlets_recognition.features.channels._volume import get_motion_volume
from actlets_recognition.features.channels.fisher import FisherChannel
from actlets_recognition.features.extraction import extract_features
from actlets_training.bank import Bank
from actlets_training.features import motion_volume

# The protocol name and the directory name, by title.
DEVELOPMENT_SETS = {
    "Weizmann": ("weizmann", "weizmann"),
    "YouTube subset": ("youtube", "action_youtube_naudio"),
    "Everyday": ("folder", "everyday"),
}


class UntrainedChannel(NeuralActletChannel):
    """The control. Its distinct `name` lets one pass extract it and the trained channel."""

    name = "untrained"


class UntrainedMotionChannel(NeuralActletChannel):
    """A stronger control, with the edge channels zeroed, since random filters respond to them."""

    name = "untrained_on_motion"

    def extract(self, clip: Clip) -> Arrays:
        volume_cells = get_motion_volume(clip).copy()
        volume_cells[..., motion_volume.EDGE_CHANNELS] = 0
        return {"vector": compute_moment_vector(self._detector, volume_cells)}


def open_development_sets(data_directory: Path) -> dict[str, EvaluationProtocol]:
    return {
        title: open_protocol(protocol_name, data_directory / directory_name)
        for title, (protocol_name, directory_name) in DEVELOPMENT_SETS.items()
    }


def print_table(heading: str, rows: dict[str, list[float]]) -> None:
    print(f"| {heading} | {' | '.join(DEVELOPMENT_SETS)} | Mean |")
    print("|---" * (len(DEVELOPMENT_SETS) + 2) + "|")
    for name, accuracies in rows.items():
        cells = [f"{accuracy:.1f}" for accuracy in [*accuracies, np.mean(accuracies)]]
        print(f"| {name} | {' | '.join(cells)} |")


def measure_accuracies(
    protocol: EvaluationProtocol,
    channels: list[Channel],
    control_channels: list[Channel],
    executor: Executor,
) -> dict[str, float]:
    with open_feature_cache(executor, persistent=True) as cache:
        sources = [example.source for example in protocol.examples]
        extract_features(sources, [*channels, *control_channels], cache, executor)
    trained_accuracies = evaluate_protocol(protocol, channels, executor).accuracy
    untrained_accuracies, untrained_motion_accuracies = (
        evaluate_protocol(protocol, [control_channel, channels[1]], executor).accuracy
        for control_channel in control_channels
    )
    rows = {
        "`actlet`, untrained": untrained_accuracies[UntrainedChannel.name],
        "`actlet`, untrained, edges blanked": untrained_motion_accuracies[
            UntrainedMotionChannel.name
        ],
        "`actlet`": trained_accuracies["actlet"],
        "`fisher`": trained_accuracies["fisher"],
        "`actlet`, untrained, edges blanked + `fisher`": untrained_motion_accuracies["combined"],
        "`actlet` + `fisher`": trained_accuracies.get("motion", trained_accuracies["combined"]),
    }
    if "appearance" in trained_accuracies:
        rows["`appearance`"] = trained_accuracies["appearance"]
        rows["`actlet` + `fisher` + `appearance`"] = trained_accuracies["combined"]
    return {name: accuracy.mean_class_accuracy for name, accuracy in rows.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--bank", type=Path)
    parser.add_argument("--appearance", action="store_true")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    bank = Bank.load(arguments.bank) if arguments.bank else Bank.pretrained("best")
    channels: list[Channel] = [NeuralActletChannel(bank), FisherChannel()]
    if arguments.appearance:
        from actlets_recognition.features.channels.appearance import AppearanceChannel

        channels.append(AppearanceChannel())
    protocols = open_development_sets(arguments.data)
    control_channels: list[Channel] = [
        channel_class(bank, random_seed=0)
        for channel_class in (UntrainedChannel, UntrainedMotionChannel)
    ]
    with open_executor(arguments.workers) as executor:
        columns = [
            measure_accuracies(protocol, channels, control_channels, executor)
            for protocol in protocols.values()
        ]
    print_table("Channels", {name: [column[name] for column in columns] for name in columns[0]})


if __name__ == "__main__":
    main()
