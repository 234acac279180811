"""Compares a bank's accuracy with that of random weights.

    python benchmarks/paper_controls.py youtube action_youtube_naudio

The control changes only the weights: the flow, patches, grid, kernel and folds are the same.
"""

import argparse
import sys
from pathlib import Path

from actlets_common.errors import ActletsError
from actlets_common.parallel.factory import open_executor
from actlets_recognition.evaluation.protocols import EvaluationProtocol, open_protocol
from actlets_recognition.evaluation.runner import evaluate_protocol
from actlets_recognition.features.channels.actlet import ActletChannel
from actlets_training.bank import Bank


def report_accuracy(protocol: EvaluationProtocol, bank: Bank, arguments: argparse.Namespace) -> int:
    """Print the table, and return the number of clips that could not be read."""
    results = {}
    for seed in [None, *range(arguments.seeds)]:
        channel = ActletChannel(bank, cells=arguments.cells, random_seed=seed)
        label = "trained" if seed is None else f"random, seed {seed}"
        with open_executor(arguments.workers) as executor:
            results[label] = evaluate_protocol(protocol, [channel], executor)
    trained_result = results["trained"]
    print(
        f"{protocol.title}: {trained_result.clip_count} clips "
        f"of {len(trained_result.classes)} classes"
    )
    if trained_result.partial_coverage:
        print(f"This is a partial copy: {trained_result.partial_coverage}")
    print(f"{len(bank.actlets)} actlets, {arguments.cells} cells\n")
    print("| Weights | Mean accuracy over classes | 95% interval |\n|---|---|---|")
    for label, result in results.items():
        accuracy = result.accuracy[ActletChannel.name]
        lower_bound, upper_bound = accuracy.interval
        print(
            f"| {label} | {accuracy.mean_class_accuracy:.1f}% | "
            f"{lower_bound:.0f} to {upper_bound:.0f} |"
        )
    return len(trained_result.failures)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("protocol", help="as for `actlets evaluate`")
    parser.add_argument("directory", type=Path)
    parser.add_argument("--bank", type=Path, help="default: the pretrained `paper` bank")
    parser.add_argument("--cells", type=int, choices=(192, 24), default=192)
    parser.add_argument("--seeds", type=int, default=1, help="the number of random weight seeds")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    try:
        bank = Bank.load(arguments.bank) if arguments.bank else Bank.pretrained("paper")
        protocol = open_protocol(arguments.protocol, arguments.directory)
        if failure_count := report_accuracy(protocol, bank, arguments):
            sys.exit(f"error: {failure_count} clips in {arguments.directory} could not be read")
    except ActletsError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
