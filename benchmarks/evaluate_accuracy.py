"""The table of accuracies in docs/evaluating.md.

    python benchmarks/evaluate_accuracy.py DATA [--bank BANK] [--workers N]

DATA contains the directories `action_youtube_naudio`, `weizmann` and `everyday`.
"""

import argparse
from pathlib import Path

from best_recipe import open_development_sets

from actlets_common.parallel.factory import open_executor
from actlets_recognition.evaluation.runner import evaluate_protocol
from actlets_recognition.features.selection import resolve_channels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--bank", type=Path)
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    channels = resolve_channels(recipe="paper", bank=arguments.bank)
    with open_executor(arguments.workers) as executor:
        results = {
            title: evaluate_protocol(protocol, channels, executor)
            for title, protocol in open_development_sets(arguments.data).items()
        }
    channel_names = list(results["Weizmann"].accuracy)
    rows = [["Set", "Clips", "Classes", *channel_names], ["---"] * (3 + len(channel_names))]
    for title, result in results.items():
        cells = [
            "{:.1f} ({:.0f} to {:.0f})".format(accuracy.mean_class_accuracy, *accuracy.interval)
            for accuracy in result.accuracy.values()
        ]
        rows.append([title, str(result.clip_count), str(len(result.classes)), *cells])
    for row in rows:
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
