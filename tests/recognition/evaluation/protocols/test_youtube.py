import pytest

from actlets_recognition.evaluation.protocols import open_protocol
from actlets_recognition.evaluation.protocols.youtube import CLASS_BY_STEM
from tests.support.evaluation import create_empty_files, list_clip_paths, list_folds


@pytest.mark.parametrize(
    ("root", "suffix"), [("action_youtube_naudio", "avi"), ("a/b/UCF11_updated_mpg", "mpg")]
)
def test_selects_1168_clips_in_25_folds(tmp_path, root, suffix):
    for stem, label in CLASS_BY_STEM.items():
        create_empty_files(tmp_path / root, f"{label}/Annotation/v_{stem}_01_01.xgtf")
        for index in range({"biking": 145, "walking": 123}.get(label, 130)):
            group = f"v_{stem}_{index % 25 + 1:02}"
            file_name = f"{group}_{index // 25 + 1:02}.{suffix}"
            create_empty_files(tmp_path / root, f"{label}/{group}/{file_name}")
    create_empty_files(tmp_path, f"__MACOSX/{root}/biking/v_biking_01/v_biking_01_01.{suffix}")
    protocol = open_protocol("youtube", tmp_path)
    assert len(protocol.examples) == 1168
    assert protocol.describe_partial_coverage() is None
    assert protocol.notes == []
    folds = list_folds(protocol)
    assert len(folds) == 25
    for group_number, fold in enumerate(folds, 1):
        test_paths = list_clip_paths(protocol, fold.test_indices)
        assert all(f"_{group_number:02}/" in path for path in test_paths)
        assert len(fold.train_indices) + len(fold.test_indices) == 1168

    (tmp_path / root / f"swing/v_swing_07/v_swing_07_02.{suffix}").unlink()
    coverage = open_protocol("youtube", tmp_path).describe_partial_coverage()
    assert coverage == "1,167 of 1,168 clips, in 11 of 11 classes"


def test_real_subset_is_reported_as_partial(real_data_directory):
    protocol = open_protocol("youtube", real_data_directory / "action_youtube_naudio")
    assert protocol.describe_partial_coverage() == "194 of 1,168 clips, in 9 of 11 classes"
