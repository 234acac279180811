import pytest

from actlets_recognition.fitting import fit
from tests.support.action_clips import NOD, write_class_directories


@pytest.fixture(scope="session")
def clip_directory(tmp_path_factory):
    """Five clips of each of two classes, and two files that are not clips."""
    directory = write_class_directories(tmp_path_factory.mktemp("clips"), 5)
    (directory / NOD / "notes.txt").write_text("not a video")
    (directory / NOD / "._0.MP4").write_text("resource fork")
    return directory


@pytest.fixture(scope="session")
def fit_result(clip_directory):
    return fit(clip_directory, clip_directory.parent / "my.model", channels=["actlet"], workers=1)


@pytest.fixture(scope="session")
def model(fit_result):
    return fit_result.model


@pytest.fixture(scope="session")
def model_path(clip_directory, fit_result):
    return clip_directory.parent / "my.model"
