"""The pytest fixtures that the dataset tests and the release tests have in common."""

import shutil

import pytest

from actlets_render.release.build import release_dataset
from tests.support.copied_datasets import copy_dataset

__all__ = ["dataset_directory", "release_copy", "release_directory", "small_dataset_directory"]


@pytest.fixture(scope="session")
def dataset_directory(tmp_path_factory):
    """A read-only dataset of ten CMU subjects with two clips each, with passes."""
    motions = [f"{subject:02d}_{trial:02d}" for subject in range(1, 11) for trial in (1, 2)]
    return copy_dataset(tmp_path_factory.mktemp("dataset"), motions, passes=True)


@pytest.fixture(scope="session")
def release_directory(dataset_directory, tmp_path_factory):
    """A read-only release of `dataset_directory`."""
    directory = tmp_path_factory.mktemp("release") / "release"
    release_dataset(dataset_directory, directory, version="2.1.0", licence="CC-BY-4.0")
    return directory


@pytest.fixture
def small_dataset_directory(tmp_path):
    """The directory of a modifiable dataset with the clips a, b and c, with passes."""
    return copy_dataset(tmp_path / "small", ["a", "b", "c"], passes=True)


@pytest.fixture
def release_copy(release_directory, tmp_path):
    """A modifiable copy of `release_directory`."""
    return shutil.copytree(release_directory, tmp_path / "copy")
