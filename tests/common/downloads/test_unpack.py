import contextlib
import copy
import random
import stat
import zipfile

import pytest

from actlets_common.downloads.errors import ArchiveError
from actlets_common.downloads.unpack import ARCHIVE_LIMITS, unpack_archive


@pytest.fixture
def unpack_bytes(tmp_path, read_file_tree):
    def unpack_and_read_files(archive_bytes, directory_name="output", **limits):
        (tmp_path / "a.zip").write_bytes(archive_bytes)
        unpack_archive(
            tmp_path / "a.zip", tmp_path / directory_name, copy.replace(ARCHIVE_LIMITS, **limits)
        )
        return read_file_tree(tmp_path / directory_name)

    return unpack_and_read_files


def test_entry_names_are_preserved_and_hidden_entries_are_skipped(unpack_bytes, build_zip):
    regular_files = {"ucf action/Golf/7608 (2).jpg": b"1", "wave/#20_Rhythm!_é.avi": b"2"}
    hidden_names = ["__MACOSX/wave/a.avi", "wave/.AppleDouble/a.avi", ".DS_Store", "wave/Thumbs.db"]
    unnormalized_entries = {"./dot/a": b"3", "back\\": b"", "back\\slash": b"4", "wave/": b""}
    actual_files = unpack_bytes(
        build_zip(regular_files | dict.fromkeys(hidden_names, b"x") | unnormalized_entries)
    )
    assert actual_files == regular_files | {"dot/a": b"3", "back/slash": b"4"}


@pytest.mark.parametrize("entry_name", ["../x", "a/../../x", "..\\x", "{root}/x", "C:x", "a/C:/x"])
def test_path_traversal_is_rejected(unpack_bytes, build_zip, tmp_path, read_file_tree, entry_name):
    with pytest.raises(ArchiveError, match="outside the output directory"):
        unpack_bytes(build_zip({"valid": b"1", entry_name.format(root=tmp_path): b"2"}))
    assert list(read_file_tree(tmp_path)) == ["a.zip"]


def test_links_are_rejected(unpack_bytes, build_zip):
    symlink_entry = zipfile.ZipInfo("link")
    symlink_entry.external_attr = (stat.S_IFLNK | 0o777) << 16
    with pytest.raises(ArchiveError, match="'link' is a link"):
        unpack_bytes(build_zip({symlink_entry: b".."}))


@pytest.mark.parametrize(
    ("entries", "limits", "expected_message"),
    [
        ({"a": b"1", "b": b"2"}, {"max_entry_count": 1}, "2 entries; the limit is 1"),
        ({"a": bytes(11)}, {"max_unpacked_bytes": 10}, "11 bytes; the limit is 10"),
        ({"a": bytes(10**6)}, {}, "more than 200 times its size"),
        ({"a/" * 32 + "b": b"1"}, {}, "33 levels deep; the limit is 32"),
        ({"a": b"1", "./a": b"2"}, {}, "conflicts"),
        ({"a": b"1", "a/b/c": b"2"}, {}, "conflicts"),
        ({".DS_Store": b"1"}, {}, "no files"),
    ],
)
def test_errors_name_their_cause(unpack_bytes, build_zip, entries, limits, expected_message):
    with pytest.raises(ArchiveError, match=expected_message):
        unpack_bytes(build_zip(entries), **limits)


def test_unbounded_compression_is_rejected(unpack_bytes, build_zip):
    with pytest.raises(ArchiveError, match="only stored and deflate"):
        unpack_bytes(build_zip({"a": b"1"}, zipfile.ZIP_BZIP2))


def test_any_corrupt_byte_is_rejected_or_has_no_effect(unpack_bytes, build_zip):
    content = b"0.5 1.5 2.5\n" * 20
    archive_bytes, rng = build_zip({"a/b.bvh": content}), random.Random(0)
    for byte_offset in range(len(archive_bytes)):
        corrupted_bytes = bytearray(archive_bytes)
        corrupted_bytes[byte_offset] ^= rng.randrange(1, 256)
        with contextlib.suppress(ArchiveError):
            assert unpack_bytes(corrupted_bytes, directory_name=str(byte_offset)) == {
                "a/b.bvh": content
            }
