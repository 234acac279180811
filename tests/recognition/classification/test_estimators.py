import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from actlets_common.errors import ActletsError
from actlets_recognition.classification.estimators import ActletClassifier, ActletTransformer
from tests.support.videos import make_oscillating_square, write_video

LABELS = [7, 3] * 3
DIRECTION_BY_LABEL = {7: (0, 1), 3: (1, 0)}


@pytest.fixture(scope="module")
def video_paths(tmp_path_factory):
    directory = tmp_path_factory.mktemp("videos")
    paths = []
    for index, label in enumerate(LABELS):
        frames = make_oscillating_square(DIRECTION_BY_LABEL[label], index, count=20)
        paths.append(str(write_video(directory / f"{index}.mp4", frames)))
    return paths


def test_transformer_works_in_a_pipeline(video_paths):
    pipeline = make_pipeline(ActletTransformer(), SVC())
    assert cross_val_score(pipeline, video_paths, LABELS, cv=3).tolist() == [1, 1, 1]


def test_transform_returns_one_row_per_path(video_paths):
    transformer = ActletTransformer().fit(video_paths[:1])
    rows = transformer.transform(np.array([video_paths[1], video_paths[0], video_paths[1]]))
    assert rows.shape == (3, len(transformer.get_feature_names_out()))
    assert np.array_equal(rows[0], rows[2])
    assert not np.array_equal(rows[0], rows[1])


def test_classifier_supports_cloning_and_cross_validation(video_paths):
    classifier = clone(ActletClassifier(channels=["actlet"]))
    groups = [0, 0, 1, 1, 2, 2]
    accuracies = cross_val_score(classifier, video_paths, LABELS, groups=groups, cv=GroupKFold(3))
    assert accuracies.tolist() == [1, 1, 1]
    with pytest.raises(NotFittedError):
        classifier.predict(video_paths)
    probabilities = classifier.fit(video_paths[:4], LABELS[:4]).predict_proba(video_paths[4:])
    assert classifier.classes_[probabilities.argmax(axis=1)].tolist() == [7, 3]
    assert probabilities.sum(axis=1) == pytest.approx([1, 1])


def test_invalid_input_raises_a_descriptive_error(video_paths):
    with pytest.raises(ActletsError, match=r"missing\.mp4"):
        ActletTransformer().fit([video_paths[0], "missing.mp4"])
    with pytest.raises(ValueError, match=r"list of video paths, got shape \(\)"):
        ActletTransformer().fit(video_paths[0])
