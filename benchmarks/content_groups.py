"""Compare the groups formed by content with the true source videos of the development sets."""

import argparse
from pathlib import Path

import numpy as np
from sklearn.metrics.cluster import pair_confusion_matrix

import actlets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory of the development sets")
    data_directory = parser.parse_args().data
    print("| Set | Clips | True groups | Found | Largest | Precision | Recall |")
    for name in ("everyday", "action_youtube_naudio", "weizmann"):
        root = data_directory / name
        paths = sorted(root.rglob("*.*"))
        labels = [path.relative_to(root).parts[0] for path in paths]
        true_groups = [
            path.stem.partition("_")[0] if name == "weizmann" else path.parent.name
            for path in paths
        ]
        groups = actlets.group_videos(paths, labels, workers=None)
        counts = pair_confusion_matrix(true_groups, groups)
        precision, recall = counts[1, 1] / counts[:, 1].sum(), counts[1, 1] / counts[1].sum()
        print(
            f"| {name} | {len(paths)} | {len(set(true_groups))} | {len(set(groups))} "
            f"| {np.bincount(groups).max()} | {precision:.2f} | {recall:.2f} |"
        )


if __name__ == "__main__":
    main()
