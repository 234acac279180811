import subprocess

from actlets_common.errors import DatasetError
from actlets_render.release.checksum_file import read_checksum_file
from tests.support.copied_datasets import flip_bit, read_directory_files
from tests.support.dependencies import require_program


def test_sha256sum_verifies_every_file(release_directory):
    command = [require_program("sha256sum"), "-c", "--strict", "SHA256SUMS"]
    output = subprocess.check_output(command, cwd=release_directory, text=True)
    expected_names = read_directory_files(release_directory).keys() - {"SHA256SUMS"}
    assert set(output.splitlines()) == {f"{name}: OK" for name in expected_names}


def test_every_bit_flip_changes_the_result_or_raises(tmp_path):
    path = tmp_path / "SHA256SUMS"
    original_line = f"{'0123456789abcdef' * 4}  shards/train-000000.tar\n".encode()
    path.write_bytes(original_line)
    original_checksums = read_checksum_file(tmp_path)
    for bit_index in range(8 * len(original_line)):
        path.write_bytes(flip_bit(original_line, bit_index))
        try:
            assert read_checksum_file(tmp_path) != original_checksums
        except DatasetError as error:
            assert "SHA256SUMS, line " in str(error)
