import tarfile

import pytest

from actlets_render.planning.motion_files import normalize_motion_id
from actlets_render.planning.motion_index import (
    contains_phrase,
    describe_motions,
    read_index_entries,
)

CSV_TEXT = """id,description,subject_description
07_01,"stroll, then jump",errands
07_02,stroll,errands and jumping
13_02,Unknown,folk dance
130_01,café dance,games
"""


def read_descriptions(index_path):
    entries = read_index_entries(index_path)
    return {normalize_motion_id(motion_id): description for motion_id, description in entries}


@pytest.mark.parametrize(
    ("description", "phrase", "expected_match"),
    [
        ("StartRunning", "run", True),
        ("DrunkWalk", "run", False),
        ("run/jog", "JOG", True),
        ("JumpForward", "jump forward", True),
        ("JumpForward", "jumpforward", True),
        ("forward jump", "jump forward", False),
        ("backflip", "flip", False),
        ("backflip", "*flip", True),
        ("Élan (left)", "élan (", True),
        ("walk", "?", False),
    ],
)
def test_contains_phrase(description, phrase, expected_match):
    assert contains_phrase(description, phrase) == expected_match


@pytest.mark.parametrize(
    "text",
    [
        CSV_TEXT,
        "\ufeff" + CSV_TEXT.replace("\n", "\r\n"),
        "My motions\n\n" + CSV_TEXT.replace("id,description", " ID , Description") + ",,\n",
        CSV_TEXT.replace(",", ";").replace("stroll;", "stroll,", 1),
        CSV_TEXT.replace(",", "\t").replace("stroll\t", "stroll,", 1).replace("_01\t", "_01.BVH\t"),
    ],
    ids=["plain", "bom-crlf", "title-row", "semicolons", "tabs"],
)
def test_csv_dialects_give_the_same_descriptions(tmp_path, text):
    (tmp_path / "index.csv").write_bytes(text.encode())
    assert read_descriptions(tmp_path / "index.csv") == {
        "07_01": "stroll, then jump",
        "07_02": "stroll",
        "13_02": "Unknown (folk dance)",
        "130_01": "café dance",
    }


def test_cmu_index_is_found_above_or_below_the_root(tmp_path):
    subject_directory = tmp_path / "01-09" / "07"
    subject_directory.mkdir(parents=True)
    (tmp_path / "01-09" / "cmu-mocap-index-text.txt").write_bytes(
        b"A title with \x93quotes\x94\r\n\r\nSubject #7 (errands (outdoors))\r\n\r\n"
        b"07_01\tstroll, then jump\r\n07_02\tUnknown\r\n"
    )
    paths = [subject_directory / f"07_0{trial}.bvh" for trial in (1, 2, 3)]
    expected_descriptions = ["stroll, then jump", "Unknown (errands (outdoors))", "07_03"]
    for root_directory in (tmp_path, subject_directory):
        assert list(describe_motions(paths, root_directory).values()) == expected_descriptions


def test_phrase_search_finds_every_jump_in_the_real_index(real_data_directory, tmp_path):
    with tarfile.open(real_data_directory / "cmu.tar.xz", "r|xz") as archive:
        member = next(member for member in archive if member.name.endswith("index.csv"))
        (tmp_path / "index.csv").write_bytes(archive.extractfile(member).read())
    descriptions = read_descriptions(tmp_path / "index.csv")
    assert len(descriptions) == 2435
    matches = {name for name, text in descriptions.items() if contains_phrase(text, "jump")}
    assert matches == {name for name, text in descriptions.items() if "jump" in text.lower()}
    assert len(matches) > 100
