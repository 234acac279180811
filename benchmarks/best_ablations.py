"""The effect on real accuracy of the amount of generated video, and of each variation in it.

    python benchmarks/best_ablations.py variations DATASET DATA --out DIR [--batches N] [--seeds N]
    python benchmarks/best_ablations.py minutes DATASET DATA --out DIR [--bank BANK]

DATASET is rendered with assets/actlets_assets/banks/best.yaml, and DATA is as for best_recipe.py.
`variations` trains small networks on equally many clips, each without one variation. `minutes` runs
the default recipe on subsets of DATASET; BANK, by default the pretrained one, is the full-size run.
Completed runs are stored in DIR, with the plot, so the command resumes.
"""

import argparse
import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from best_recipe import DEVELOPMENT_SETS, open_development_sets, print_table
from matplotlib.figure import Figure
from sklearn.metrics import balanced_accuracy_score

from actlets_common.io.atomic import write_text
from actlets_common.io.checksums import compute_checksum
from actlets_common.parallel.factory import open_executor
from actlets_recognition.classification.weighting import fit_weighted_svm
from actlets_recognition.evaluation.protocols import EvaluationProtocol
from actlets_recognition.features.channels._neural import compute_moment_vector
from actlets_recognition.features.channels._volume import get_motion_volume
from actlets_recognition.features.distances import compute_euclidean_distances
from actlets_render.dataset.layout import MANIFEST_NAME
from actlets_render.dataset.reader import Dataset
from actlets_training.bank import Bank
from actlets_training.recipes.best.batches import BatchSampler
from actlets_training.recipes.best.clusters import fit_clusters
from actlets_training.recipes.best.detector import NeuralDetector, create_detector
from actlets_training.recipes.best.fitting import fit_network
from actlets_training.recipes.best.network import Network
from actlets_training.recipes.best.samples import Sample
from actlets_training.recipes.best.settings import BestSettings
from actlets_training.recipes.best.training import collect_samples
from actlets_training.recipes.job import TrainingJob

BASELINE_ABLATION = "Nothing"
# For each variation, a predicate that is true of the samples without it.
SAMPLE_FILTERS: dict[str, Callable[[Sample], bool]] = {
    BASELINE_ABLATION: lambda sample: True,
    "Moving cameras": lambda sample: sample.clip.camera["motion"] == "still",
    "Side and back views": lambda sample: abs(sample.clip.camera["azimuth"]) <= 35,
    "Close-ups": lambda sample: (
        sample.clip.camera["framing"] == "body" and sample.clip.camera["fill"] <= 1
    ),
    "Tempo beyond 10%": lambda sample: abs(sample.clip.tempo - 1) <= 0.1,
    "Coarse compression": lambda sample: sample.clip.compression <= 18,
    "Occluders": lambda sample: not sample.clip.occluders,
    "Blur and noise": lambda sample: (
        not (sample.augmentation.blur_sigma or sample.augmentation.noise_sigma)
    ),
    "Distractors": lambda sample: not sample.augmentation.distractor_count,
}
# Training features, each disabled in a run on clips with every variation.
DISABLED_SETTINGS: dict[str, dict[str, Any]] = {
    "Clutter": {"clutter_probability": 0},
    "The posture target": {"posture_weight": 0},
}
SMALL_NETWORK_WIDTH = 32
DATASET_FRACTIONS = (1 / 128, 1 / 32, 1 / 8)


class DevelopmentSet:
    def __init__(self, protocol: EvaluationProtocol) -> None:
        self.examples = protocol.examples
        self.folds = protocol.split_examples(protocol.examples)
        self.labels = np.array([example.label for example in protocol.examples])
        self.groups = np.array([example.group for example in protocol.examples])

    @cached_property
    def volumes(self) -> list[np.ndarray]:
        return [get_motion_volume(example.source.open_clip()) for example in self.examples]

    def measure_accuracy(self, network: Network) -> float:
        """Return the cross-validated mean per-class accuracy of `network`, in percent."""
        vectors = np.stack(
            [compute_moment_vector(NeuralDetector(network), volume) for volume in self.volumes]
        )
        distances = compute_euclidean_distances(vectors, vectors) ** 2
        predicted_labels = []
        for fold in self.folds:
            train_distances = distances[np.ix_(fold.train_indices, fold.train_indices)]
            svm = fit_weighted_svm(
                [train_distances], self.labels[fold.train_indices], self.groups[fold.train_indices]
            )
            scores = svm.compute_scores([distances[np.ix_(fold.test_indices, fold.train_indices)]])
            predicted_labels.append(svm.classes[scores.argmax(axis=1)])
        expected_labels = np.concatenate([self.labels[fold.test_indices] for fold in self.folds])
        return 100 * balanced_accuracy_score(expected_labels, np.concatenate(predicted_labels))


@dataclass(frozen=True)
class Study:
    directory: Path
    samples: list[Sample]
    development_sets: list[DevelopmentSet]

    def shuffle_samples(self, seed: int) -> list[Sample]:
        indices = np.random.default_rng(seed).permutation(len(self.samples))
        return [self.samples[index] for index in indices]

    def measure_accuracies(self, network: Network) -> list[float]:
        return [
            development_set.measure_accuracy(network) for development_set in self.development_sets
        ]

    def train_and_evaluate(
        self, samples: list[Sample], settings: BestSettings, seed: int
    ) -> list[float]:
        """Return the accuracy on each development set of a network trained on `samples`."""
        cache_key = json.dumps([[sample.clip.id for sample in samples], settings.to_dict(), seed])
        result_path = (
            self.directory / "runs" / f"{hashlib.sha256(cache_key.encode()).hexdigest()[:16]}.json"
        )
        if not result_path.exists():
            clusters = fit_clusters(samples, settings.cluster_count, seed)
            batch_sampler = BatchSampler(samples, clusters, settings, seed)
            weights = fit_network(
                batch_sampler,
                settings,
                result_path.with_suffix(".safetensors"),
                seed=seed,
                thread_count=1,
            )
            write_text(result_path, json.dumps(self.measure_accuracies(Network(settings, weights))))
        return json.loads(result_path.read_bytes())


def run_ablation(study: Study, name: str, batch_count: int, seed: int) -> list[float]:
    """Return the accuracies without the variation `name`, at equal sample and batch counts."""
    sample_count = min(
        sum(map(sample_filter, study.samples)) for sample_filter in SAMPLE_FILTERS.values()
    )
    sample_filter = SAMPLE_FILTERS.get(name, SAMPLE_FILTERS[BASELINE_ABLATION])
    subset = list(filter(sample_filter, study.shuffle_samples(seed)))[:sample_count]
    step_count = (batch_count - 0.5) * BestSettings().batch_size * BestSettings().window_steps
    epoch_count = step_count / sum(len(sample.positions) for sample in subset)
    settings = BestSettings(
        width=SMALL_NETWORK_WIDTH, epochs=epoch_count, **DISABLED_SETTINGS.get(name, {})
    )
    return study.train_and_evaluate(subset, settings, seed)


def print_ablation_table(study: Study, batch_count: int, seed_count: int) -> None:
    accuracies_by_ablation = {
        name: np.array([run_ablation(study, name, batch_count, seed) for seed in range(seed_count)])
        for name in (*SAMPLE_FILTERS, *DISABLED_SETTINGS)
    }
    mean_accuracies = {
        name: accuracies.mean(axis=0).tolist()
        for name, accuracies in accuracies_by_ablation.items()
    }
    print_table("Left out", mean_accuracies)
    if seed_count < 2:
        return  # The variance between seeds is undefined.
    seed_variances = [
        accuracies.mean(axis=1).var(ddof=1) for accuracies in accuracies_by_ablation.values()
    ]
    seed_deviation = np.sqrt(np.mean(seed_variances))
    print("Between seeds, a difference of two means has a standard error of ", end="")
    print(f"{seed_deviation * np.sqrt(2 / seed_count):.1f}.")


def plot_accuracy_by_minutes(study: Study, bank: Bank, plot_path: Path) -> None:
    full_detector = create_detector(bank)
    subsets = [
        study.shuffle_samples(0)[: int(fraction * len(study.samples))]
        for fraction in DATASET_FRACTIONS
    ]
    accuracy_rows = [
        study.train_and_evaluate(subset, full_detector.network.settings, 0) for subset in subsets
    ]
    accuracy_rows.append(study.measure_accuracies(full_detector.network))
    video_minutes = [
        sum(sample.clip.frames / sample.clip.fps for sample in subset) / 60 for subset in subsets
    ]
    video_minutes.append(
        bank.provenance.train_frame_count / bank.provenance.dataset_config["fps"] / 60
    )
    row_titles = [f"{minute_count:.1f}" for minute_count in video_minutes]
    print_table("Minutes", dict(zip(row_titles, accuracy_rows, strict=True)))

    figure = Figure(figsize=(9, 3), layout="constrained")
    figure.supxlabel("Minutes of generated video", fontsize=10)
    figure.supylabel("Mean per-class accuracy, %", fontsize=10)
    panels = figure.subplots(1, len(DEVELOPMENT_SETS))
    untrained_accuracies = study.measure_accuracies(full_detector.create_untrained(0).network)
    for axes, name, trained_accuracies, untrained_accuracy in zip(
        panels, DEVELOPMENT_SETS, np.transpose(accuracy_rows), untrained_accuracies, strict=True
    ):
        axes.semilogx(video_minutes, trained_accuracies, "o-", label="Trained")
        axes.axhline(untrained_accuracy, color="grey", linestyle="--", label="Untrained")
        axes.set_xticks(video_minutes, [f"{value:.2g}" for value in video_minutes])
        axes.minorticks_off()
        axes.set_title(name)
        axes.margins(y=0.2)
    panels[0].legend()
    figure.savefig(plot_path, dpi=100)


def open_study(dataset_directory: Path, data_directory: Path, output_directory: Path) -> Study:
    study_directory = output_directory / compute_checksum(dataset_directory / MANIFEST_NAME)[:16]
    with open_executor(1) as executor:
        samples, _ = collect_samples(
            TrainingJob(Dataset.open(dataset_directory), 0, executor, study_directory)
        )
    return Study(
        study_directory,
        list(samples.values()),
        list(map(DevelopmentSet, open_development_sets(data_directory).values())),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", choices=["variations", "minutes"])
    parser.add_argument("dataset", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--batches", type=int, default=400)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--bank", type=Path)
    arguments = parser.parse_args()
    study = open_study(arguments.dataset, arguments.data, arguments.out)
    if arguments.study == "variations":
        print_ablation_table(study, arguments.batches, arguments.seeds)
    else:
        bank = Bank.load(arguments.bank) if arguments.bank else Bank.pretrained("best")
        plot_accuracy_by_minutes(study, bank, arguments.out / "accuracy-by-minutes.png")


if __name__ == "__main__":
    main()
