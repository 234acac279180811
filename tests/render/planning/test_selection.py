from unittest.mock import Mock

import pytest

from actlets_render.config.loading import ConfigError, load_config
from actlets_render.planning import motion_files
from actlets_render.planning.motion_index import MotionIndexError
from actlets_render.planning.plan import plan_clips
from actlets_render.planning.selection import find_motions
from tests.support.cmu_motions import build_cmu_trial

INDEX_TEXT = """id,description,subject_description
07_01,"stroll, then jump",errands
07_02,stroll,errands and jumping
13_01,SmallJumpTurn,games
13_02,Unknown,folk dance
131_01,café dance,games
"""


def create_empty_files(directory, *names):
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).touch()


@pytest.fixture
def motions_directory(tmp_path):
    create_empty_files(tmp_path / "bvh", "my_jump.bvh")
    for trial in ("07_01", "07_02", "13_01", "13_02", "131_01"):
        recording = build_cmu_trial(trial)
        recording.values = recording.values[:70]
        recording.write(tmp_path / "bvh" / f"{trial}.bvh")
    (tmp_path / "index.csv").write_text(INDEX_TEXT, encoding="utf-8")
    return tmp_path / "bvh"


def plan_metadata_by_stem(root_path, *settings, **options):
    config = load_config(None, settings, {"motions": root_path, **options})
    clips = plan_clips(config, find_motions(config))
    return {clip.metadata["motion"]: clip.metadata for clip in clips}


def test_search_is_recursive_and_skips_hidden_files_and_symlink_cycles(tmp_path):
    create_empty_files(
        tmp_path, "a/1.bvh", "b/1.BVH", "._1.bvh", ".git/2.bvh", "__MACOSX/3.bvh", "notes.txt"
    )
    (tmp_path / "a" / "cycle").symlink_to(tmp_path)
    assert find_motions(load_config(None, [f"motions={tmp_path}"])) == {
        "a__1": tmp_path / "a/1.bvh",
        "b__1": tmp_path / "b/1.BVH",
    }


@pytest.mark.parametrize(
    ("settings", "expected_stems"),
    [
        (["select=['07_0[12]', my_jump.bvh]"], {"07_01", "07_02", "my_jump"}),
        (["mentions=jump"], {"07_01", "13_01", "my_jump"}),
        (["mentions=[dance, turn]"], {"13_01", "13_02", "131_01"}),
        (["subjects=13"], {"13_01", "13_02"}),
        (["subjects=07, 100-144"], {"07_01", "07_02", "131_01"}),
        (["subjects=7", "mentions=jump"], {"07_01"}),
        (["select=13*", "mentions=dance"], {"13_02", "131_01"}),
    ],
)
def test_filters_select_matching_motions(motions_directory, settings, expected_stems):
    assert set(plan_metadata_by_stem(motions_directory, *settings)) == expected_stems


def test_repeated_options_accumulate(motions_directory):
    options = {"subjects": ["7,131"], "mentions": ["jump", "café"]}
    assert set(plan_metadata_by_stem(motions_directory, **options)) == {"07_01", "131_01"}


@pytest.mark.parametrize(
    ("settings", "expected_message"),
    [
        (["mentions=[jump, swim]"], "mentions: no motion .* mentions 'swim'.$"),
        (["subjects=8"], "subjects: no motion .* subject 8"),
        (["subjects=thirteen"], "subjects is 'thirteen'.* such as 13"),
        (["subjects=131", "mentions=jump"], r"subjects \[131\] and mentions \[jump\] together"),
        (["select=jump"], "select: no motion .* matches 'jump'.* use `mentions`"),
    ],
)
def test_empty_selection_error_names_the_filter(motions_directory, settings, expected_message):
    with pytest.raises(ConfigError, match=expected_message):
        plan_metadata_by_stem(motions_directory, *settings)


def test_description_defaults_to_the_stem_without_an_index(motions_directory):
    (motions_directory.parent / "index.csv").unlink()
    metadata = plan_metadata_by_stem(motions_directory, "mentions=jump")["my_jump"]
    assert metadata["description"] == "my_jump"
    with pytest.raises(ConfigError, match="only their file names were searched"):
        plan_metadata_by_stem(motions_directory, "mentions=stroll")


def test_metadata_is_independent_of_the_root_and_the_filters(motions_directory):
    expected_metadata = plan_metadata_by_stem(motions_directory)["07_01"]
    assert expected_metadata["description"] == "stroll, then jump"
    parent_root_metadata = plan_metadata_by_stem(motions_directory.parent)["07_01"]
    assert parent_root_metadata == expected_metadata | {"motion_path": "bvh/07_01.bvh"}
    assert plan_metadata_by_stem(motions_directory / "07_01.bvh")["07_01"] == expected_metadata
    assert plan_metadata_by_stem(motions_directory, "subjects=7")["07_01"] == expected_metadata


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (b"name,notes\n07_01,jump\n", "no header row has the columns"),
        (INDEX_TEXT.encode("cp1252"), "not UTF-8"),
        (b"id,description\n07_01,stroll, then jump\n", "line 2 has 3 cells, but the header has 2"),
        (b'id,description\n07_01,"jump\n07_02,stroll\n', "invalid CSV quoting"),
    ],
)
def test_invalid_index_is_an_error_only_with_mentions(
    motions_directory, capsys, content, expected_message
):
    (motions_directory.parent / "index.csv").write_bytes(content)
    with pytest.raises(MotionIndexError, match=f"index.csv: {expected_message}"):
        plan_metadata_by_stem(motions_directory, "mentions=jump")
    assert plan_metadata_by_stem(motions_directory)["07_01"]["description"] == "07_01"
    assert expected_message in capsys.readouterr().err


def test_literal_names_need_no_pattern_matching(tmp_path, monkeypatch):
    stems = [f"Clip_{index}" for index in range(40)]
    create_empty_files(tmp_path, *(f"{stem}.bvh" for stem in stems))
    matcher_spy = Mock(wraps=motion_files.fnmatchcase)
    monkeypatch.setattr(motion_files, "fnmatchcase", matcher_spy)
    setting = f"select=[clip_0.BVH, {', '.join(stems[2:])}]"
    assert set(plan_metadata_by_stem(tmp_path, setting)) == set(stems) - {"Clip_1"}
    plan_metadata_by_stem(tmp_path, *(f"overrides.{stem}.fps=60" for stem in stems))
    matcher_spy.assert_not_called()


def test_override_may_match_a_motion_that_is_not_selected(motions_directory):
    settings = ("overrides={07_01: {fps: 60}}", "subjects=13")
    assert set(plan_metadata_by_stem(motions_directory, *settings)) == {"13_01", "13_02"}
