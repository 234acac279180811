import io
import tracemalloc
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, BadZipFile, ZipFile

import pytest

from actlets_common.errors import DatasetError
from actlets_common.io.zips import ZipLimitError, ZipLimits, read_entry, validate_archive
from actlets_render.dataset.reader import Dataset
from actlets_training.bank import Bank, BankError
from tests.support.copied_datasets import copy_dataset


def write_zero_archive(
    file, entry_name="zeros", compression_method=ZIP_DEFLATED, size_bytes=8 << 20
):
    with ZipFile(file, "w", compression_method) as archive:
        archive.writestr(entry_name, bytes(size_bytes))
    return file


def test_ratio_limit_does_not_apply_to_small_archive():
    assert validate_archive(ZipFile(write_zero_archive(io.BytesIO()))) == 8 << 20


@pytest.mark.parametrize(
    ("limits", "expected_message"),
    [
        (ZipLimits(max_entry_count=0), "has 1 entries; the limit is 0"),
        (ZipLimits(max_unpacked_bytes=1000), "8,388,608 bytes; the limit is 1,000"),
        (ZipLimits(ratio_exempt_bytes=0), "more than 200 times its size"),
    ],
)
def test_exceeded_limit_raises_error(limits, expected_message):
    with pytest.raises(ZipLimitError, match=expected_message):
        validate_archive(ZipFile(write_zero_archive(io.BytesIO())), limits)


@pytest.mark.parametrize(
    ("compression_method", "size_bytes", "expected_message"),
    [(ZIP_DEFLATED, 65 << 20, "200 times its size"), (ZIP_BZIP2, 1000, "compression method 12")],
)
def test_bank_and_dataset_readers_enforce_limits(
    tmp_path, compression_method, size_bytes, expected_message
):
    with pytest.raises(BankError, match=expected_message):
        Bank.load(
            write_zero_archive(tmp_path / "a.bank", "bank.json", compression_method, size_bytes)
        )
    dataset_directory = copy_dataset(tmp_path / "dataset", ["a"])
    write_zero_archive(
        dataset_directory / "clips" / "a.npz", "K.npy", compression_method, size_bytes
    )
    dataset = Dataset.open(dataset_directory)
    with pytest.raises(DatasetError, match=expected_message):
        dataset.tracks(dataset.clips[0])


def test_entry_is_not_decompressed_beyond_declared_size():
    archive = ZipFile(write_zero_archive(io.BytesIO()))
    archive.getinfo("zeros").file_size = 100
    tracemalloc.start()
    try:
        with pytest.raises(BadZipFile):
            read_entry(archive, "zeros")
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 1 << 20
