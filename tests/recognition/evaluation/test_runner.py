import shutil

from tests.support.evaluation import evaluate_directory
from tests.support.fake_channels import write_noise_clip


def test_duplicate_clips_do_not_leak_between_training_and_test_sets(tmp_path):
    for number in range(30):
        clip_path = write_noise_clip(tmp_path / "abc"[number % 3] / str(number), number)
        shutil.copytree(clip_path, f"{clip_path} copy")
    evaluation = evaluate_directory("folder", tmp_path)
    assert evaluation.clip_count == 60
    assert max(accuracy.mean_class_accuracy for accuracy in evaluation.accuracy.values()) < 33 + 20


def test_duplicates_in_a_published_protocol_are_reported(tmp_path):
    for name in ("ann_run", "bob_run", "ann_walk", "bob_walk"):
        write_noise_clip(tmp_path / name, 0)
    (note,) = (note for note in evaluate_directory("weizmann", tmp_path).notes if "copy" in note)
    assert note.startswith("4 test clips have an exact copy")


def test_small_classes_are_scored_and_reported(tmp_path):
    for class_index, (label, clip_count) in enumerate(
        {"large": 6, "small": 3, "single": 1}.items()
    ):
        for number in range(clip_count):
            write_noise_clip(tmp_path / label / str(number), number, 50 * class_index)
    evaluation = evaluate_directory("folder", tmp_path)
    assert evaluation.accuracy["combined"].per_class == {"large": 100, "small": 100, "single": 0}
    small_class_note, untrained_class_note = evaluation.notes[-2:]
    assert small_class_note.startswith("Classes with too few groups")
    assert small_class_note.endswith("small")
    assert untrained_class_note.endswith("lacks them: single")
