from collections import Counter

from actlets_recognition.evaluation.protocols import open_protocol
from tests.support.evaluation import create_empty_files, list_folds


def test_second_takes_are_grouped_by_actor(tmp_path):
    names = ["lena_run1", "lena_run2", "lena_wave1", "lena_wave2", "ido_run", "ido_wave2", "bg_15"]
    create_empty_files(tmp_path, *(f"{name}.avi" for name in names))
    protocol = open_protocol("weizmann", tmp_path)
    clip_counts = Counter(example.label for example in protocol.examples)
    assert clip_counts == {"run": 3, "wave1": 1, "wave2": 2}
    assert [len(fold.test_indices) for fold in list_folds(protocol)] == [2, 4]
    assert "bg_15.avi" in protocol.notes[0]
