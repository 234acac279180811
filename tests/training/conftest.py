import pytest

from actlets_training.train import train_bank
from tests.support.synthetic_datasets import write_synthetic_dataset


@pytest.fixture(scope="session")
def dataset_directory(tmp_path_factory):
    """A small dataset with front and left views. Copy it before modifying it."""
    directory = tmp_path_factory.mktemp("dataset")
    return write_synthetic_dataset(directory, 8, 90, views=("front", "left"))


@pytest.fixture(scope="session")
def paper_result(dataset_directory, tmp_path_factory):
    path = tmp_path_factory.mktemp("bank") / "synthetic.bank"
    return train_bank(dataset_directory, path, recipe="paper", workers=1)


@pytest.fixture(scope="session")
def bank_path(paper_result):
    return paper_result.report.with_suffix("")
