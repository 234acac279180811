"""A motion's identity is its relative path, in indexes, overrides, selections and seeds."""

import random
import unicodedata

import pytest

from actlets_render.config.loading import ConfigError, load_config
from actlets_render.planning.motion_index import MotionIndexError
from actlets_render.planning.plan import plan_clips
from actlets_render.planning.selection import find_motions
from tests.support.cmu_motions import write_cmu_trial

RELATIVE_PATHS = ["a/take1.bvh", "b/take1.bvh", "c/take1.bvh"]


def create_motions(directory, *paths):
    for path in paths:
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).touch()
    return directory


def plan_by_id(root_directory, *settings, **options):
    config = load_config(None, settings, {"motions": root_directory, **options})
    return {clip.id: clip for clip in plan_clips(config, find_motions(config))}


def plan_descriptions(root_directory, *settings):
    return [clip.metadata["description"] for clip in plan_by_id(root_directory, *settings).values()]


@pytest.fixture
def root_directory(tmp_path):
    return create_motions(tmp_path / "motions", *RELATIVE_PATHS)


@pytest.mark.parametrize("index_name", ["index.csv", "index.CSV", "Index.csv"])
def test_index_ids_are_relative_paths(root_directory, index_name):
    rows = "a/take1,walk\nB\\Take1.BVH,run\nmotions/c/take1.bvh,jump\n"
    (root_directory / index_name).write_text(f"id,description\n{rows}")
    assert plan_descriptions(root_directory) == ["walk", "run", "jump"]
    assert plan_descriptions(root_directory, "mentions=run") == ["run"]
    assert plan_descriptions(root_directory / "a") == ["walk"]


def test_index_in_a_subdirectory_describes_only_that_directory(root_directory):
    (root_directory / "b" / "index.csv").write_text("id,description\ntake1,run\n")
    assert plan_descriptions(root_directory) == ["take1", "run", "take1"]


def test_whole_path_takes_precedence_over_a_file_name(root_directory):
    create_motions(root_directory, "take1.bvh", unicodedata.normalize("NFD", "d/café.bvh"))
    (root_directory / "index.csv").write_text(
        "id,description\ntake1,top\ncafé,sit\n", encoding="utf-8"
    )
    assert plan_descriptions(root_directory) == ["take1", "take1", "take1", "sit", "top"]


@pytest.mark.parametrize("settings", [[], ["select=a/take1"]])
@pytest.mark.parametrize(
    ("rows", "expected_message"),
    [
        ("take1,walk\ntake1,run\ntake1,jump\n", r"'take1' is ambiguous: .*a/take1.bvh, b/take1"),
        ("a/take1,walk\na/take1.bvh,run\n", "several rows describe a/take1.bvh differently"),
        ("d/take1,walk\n", "'d/take1' matches no motion"),
        ("take2,walk\n", "'take2' matches no motion"),
    ],
)
def test_ambiguous_or_unmatched_index_id_is_rejected(
    root_directory, settings, rows, expected_message
):
    (root_directory / "index.csv").write_text(f"id,description\n{rows}")
    with pytest.raises(MotionIndexError, match=f"index.csv: .*{expected_message}"):
        plan_by_id(root_directory, *settings)


def test_index_of_cmu_describes_a_subset_in_several_conversions(tmp_path):
    for conversion in ("daz", "max"):
        write_cmu_trial(tmp_path / conversion / "02_01.bvh", "02_01")
    (tmp_path / "index.csv").write_text("id,description\n02_01,walk\n02_03,run\n")
    assert plan_descriptions(tmp_path) == ["walk", "walk"]


def test_cmu_index_describes_a_renamed_trial(tmp_path):
    write_cmu_trial(tmp_path / "02_03.bvh", "02_01")
    (tmp_path / "cmu-mocap-index-text.txt").write_text("02_01\twalk\n02_03\trun\n")
    assert plan_descriptions(tmp_path) == ["walk"]


def test_overrides_match_relative_paths(root_directory):
    clips = plan_by_id(
        root_directory, "overrides={'take*': {fps: 24}, 'b/*': {fps: 50}, c/take1: {fps: 60}}"
    )
    assert [clip.spec.motion.fps for clip in clips.values()] == [24, 50, 60]
    with pytest.raises(ConfigError, match="overrides: 'take1' is ambiguous"):
        plan_by_id(root_directory, "overrides={take1: {fps: 60}}")


def test_motions_with_one_stem_have_different_draws_independent_of_the_selection(root_directory):
    clips = plan_by_id(root_directory)
    assert len({clip.spec.background.heading for clip in clips.values()}) == 3
    assert [clip.metadata["motion_path"] for clip in clips.values()] == RELATIVE_PATHS
    assert plan_by_id(root_directory, "select=b/take1") == {"b__take1": clips["b__take1"]}


def test_cmu_trial_has_the_same_draws_in_any_layout(tmp_path):
    path = write_cmu_trial(tmp_path / "01-09" / "02" / "02_01.bvh", "02_01")
    assert plan_by_id(tmp_path)["01-09__02__02_01"].spec == plan_by_id(path.parent)["02_01"].spec


def test_anchored_path_selects_exactly_one_file(tmp_path):
    rng = random.Random(0)
    names = ["a", "b", "[a]", "a b", "a.b", "é"]
    paths = {"/".join(rng.choices(names, k=rng.randint(1, 3))) + ".bvh" for _ in range(30)}
    create_motions(tmp_path, *paths)
    for path in paths:
        [clip] = plan_by_id(tmp_path, select=[f"./{path}"]).values()
        assert clip.metadata["motion_path"] == path
