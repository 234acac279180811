import copy

import cv2
import numpy as np
import pytest

from actlets_recognition.evaluation.cross_validation import select_codebook_indices
from actlets_recognition.evaluation.protocols import Fold, open_protocol
from tests.support.evaluation import evaluate_directory, evaluate_fake_channels
from tests.support.fake_channels import write_noise_clip

ACTIONS = ["Diving-Side", "Lifting", "Run-Side", "Walk-Front"]


def create_ucf_sports_protocol(root, actions):
    """Write clip n to the directory `actions[n]`, with a brightness determined by n % 4."""
    for number, action in enumerate(actions):
        write_noise_clip(root / action / f"{number:03}", number, 20 * (number % 4))
    return open_protocol("ucf-sports", root)


def compute_mean_accuracies(protocol):
    evaluation = evaluate_fake_channels(protocol)
    return [accuracy.mean_class_accuracy for accuracy in evaluation.accuracy.values()]


def test_separable_classes_score_full_accuracy(tmp_path):
    protocol = create_ucf_sports_protocol(tmp_path, ACTIONS * 4)
    assert compute_mean_accuracies(protocol) == [100, 100, 100]


def test_shuffled_labels_score_chance_unless_mirrored_clips_leak(tmp_path):
    shuffled_actions = np.random.default_rng(0).permutation(ACTIONS * 12)
    protocol = create_ucf_sports_protocol(tmp_path, shuffled_actions)
    assert max(compute_mean_accuracies(protocol)) < 25 + 15

    protocol.examples = [
        copy.replace(example, group=str(index)) for index, example in enumerate(protocol.examples)
    ]
    assert min(compute_mean_accuracies(protocol)) > 90


def test_modifying_a_test_clip_does_not_affect_the_model_of_its_fold(tmp_path):
    actors = ["ann", "bob", "cy", "di", "ed", "flo", "gus"]
    classes = ["bend", "jack", "run", "skip", "walk"]
    for seed, name in enumerate(f"{actor}_{label}" for actor in actors for label in classes):
        write_noise_clip(tmp_path / name, seed)
    original_evaluation = evaluate_directory("weizmann", tmp_path)
    for path in (tmp_path / "ann_bend").iterdir():
        cv2.imwrite(str(path), np.eye(8, dtype=np.uint8) * 255)
    modified_evaluation = evaluate_directory("weizmann", tmp_path)
    for key, predictions in original_evaluation.predictions.items():
        names = [
            original_evaluation.examples[index].source.path.name
            for index in predictions.example_indices
        ]
        is_in_fold = np.isin(names, [f"ann_{label}" for label in classes[1:]])
        modified_margins = modified_evaluation.predictions[key].margins
        is_unchanged = np.isclose(predictions.margins, modified_margins, rtol=0, atol=1e-9)
        # Only incorrect predictions have a margin that depends on the model.
        is_incorrect = predictions.margins > 0
        assert (is_incorrect & is_in_fold).any()
        assert is_unchanged[is_in_fold].all()
        assert not is_unchanged[is_incorrect & ~is_in_fold].all()


@pytest.mark.parametrize(
    ("group_count", "expected_codebook_count"), [(150, 5), (25, 5), (9, 5), (5, 5), (2, 2)]
)
def test_codebooks_are_few_and_use_only_training_clips(group_count, expected_codebook_count):
    groups = np.repeat(np.arange(group_count), 2)
    folds = [
        Fold(np.flatnonzero(groups != group), np.flatnonzero(groups == group))
        for group in range(group_count)
    ]
    codebook_indices = select_codebook_indices(folds)
    assert len({tuple(indices) for indices in codebook_indices}) == expected_codebook_count
    for fold, indices in zip(folds, codebook_indices, strict=True):
        assert set(indices) <= set(fold.train_indices)
        assert len(indices) >= 0.8 * len(fold.train_indices)
