import pytest

from actlets_common.io.checksums import compute_checksum
from actlets_render.config.loading import ConfigError
from actlets_render.dataset.reader import Dataset
from actlets_render.release.build import release_dataset
from tests.support.cmu_motions import write_cmu_trial
from tests.support.copied_datasets import FIXTURE_DATASET, copy_dataset, read_json, write_manifest
from tests.support.reference_bvh import Recording
from tests.support.rendering import get_starter_path


def update_records(directory, fields_by_id):
    clips = Dataset.open(directory).clips
    write_manifest(directory, [clip.model_copy(update=fields_by_id.get(clip.id)) for clip in clips])


def read_licences(release_directory):
    return {
        category: {entry["name"]: entry["licence"] for entry in entries}
        for category, entries in read_json(release_directory / "credits.json").items()
    }


def test_stored_keys_and_their_order(release_directory):
    credits = read_json(release_directory / "credits.json")
    assert list(credits) == ["motions", "characters", "backgrounds"]
    assert list(credits["motions"][0]) == ["name", "sha256", "licence", "credit", "known_from"]


def test_user_files_have_only_declared_licences(tmp_path):
    source_directory = copy_dataset(
        tmp_path / "dataset",
        ["01_01", "02_01", "synthetic_walk_1"],
        config={"backgrounds": ["/user/city.hdr"]},
        character="man_tall",
        background="city",
        inputs={"background": "ab" * 32},
    )
    update_records(source_directory, {name: {"cmu_trial": name} for name in ("01_01", "02_01")})
    report = release_dataset(source_directory, tmp_path / "undeclared")
    licences = read_licences(tmp_path / "undeclared")
    assert licences["backgrounds"] == {"city": ""}
    assert licences["characters"] == {"man_tall": "CC0-1.0"}
    assert licences["motions"]["synthetic_walk_1"] == ""
    assert "not sell" in licences["motions"]["01_01"]
    assert sum("--about" in note for note in report.notes) == 2
    assert "Not stated" in (tmp_path / "undeclared" / "README.md").read_text()

    about_path = tmp_path / "about.yaml"
    about_path.write_bytes(
        "\ufeffbackgrounds:\r\n  City.hdr: {license: CC-BY-4.0, credit: Zoë}\r\n"
        "motions:\r\n  02_01: {licence: Custom}\r\n  'syn*': {licence: MIT}\r\n".encode()
    )
    release_dataset(source_directory, tmp_path / "declared", about=about_path)
    expected_licences = licences["motions"] | {"02_01": "Custom", "synthetic_walk_1": "MIT"}
    assert read_licences(tmp_path / "declared")["motions"] == expected_licences
    card = (tmp_path / "declared" / "README.md").read_text(encoding="utf-8")
    assert "| CC-BY-4.0 | Zoë | city |" in card


def test_only_an_identified_trial_has_cmu_terms(tmp_path):
    source_directory = copy_dataset(tmp_path / "dataset", ["01_01", "renamed"])
    update_records(
        source_directory, {"01_01": {"cmu_trial": ""}, "renamed": {"cmu_trial": "02_01"}}
    )
    release_dataset(source_directory, tmp_path / "release")
    user_credit, cmu_credit = read_json(tmp_path / "release" / "credits.json")["motions"]
    assert (user_credit["licence"], user_credit["credit"], user_credit["known_from"]) == (
        "",
        "",
        "",
    )
    assert "not sell" in cmu_credit["licence"]
    assert cmu_credit["known_from"] == "CMU's data"


def test_record_without_identity_has_cmu_terms_if_its_motion_file_confirms_them(tmp_path):
    motions_directory = tmp_path / "motions"
    paths = [
        write_cmu_trial(motions_directory / "02_01.bvh", "02_01"),
        Recording.read(get_starter_path("run_1")).write(motions_directory / "01_01.bvh"),
    ]
    write_cmu_trial(motions_directory / "02_02.bvh", "02_02")  # not the file that was rendered
    names = ["01_01", "02_01", "02_02", "02_03"]
    source_directory = copy_dataset(
        tmp_path / "dataset", names, config={"motions": str(motions_directory)}
    )
    update_records(
        source_directory, {path.stem: {"motion_checksum": compute_checksum(path)} for path in paths}
    )
    report = release_dataset(source_directory, tmp_path / "release")
    licences = read_licences(tmp_path / "release")["motions"]
    assert [name for name in names if licences[name]] == ["02_01"]
    expected_note = (
        f"{motions_directory} has no file that identifies 3 of the motions as CMU trials"
    )
    assert any(note.startswith(expected_note) for note in report.notes)


def test_terms_are_declared_by_relative_path(tmp_path):
    source_directory = copy_dataset(tmp_path / "dataset", "abc", motion="take1", cmu_trial="")
    update_records(source_directory, {name: {"motion_path": f"{name}/take1.bvh"} for name in "abc"})
    about_path = tmp_path / "about.yaml"
    about_path.write_text("motions: {a/take1: {licence: MIT}, '[ab]/*': {licence: CC0-1.0}}")
    release_dataset(source_directory, tmp_path / "release", about=about_path)
    expected_licences = {"a/take1": "MIT", "b/take1": "CC0-1.0", "c/take1": ""}
    assert read_licences(tmp_path / "release")["motions"] == expected_licences
    for key, expected_message in (("take1", "is ambiguous"), ("d/take1", "none of the dataset's")):
        about_path.write_text(f"motions: {{{key}: {{licence: MIT}}}}")
        with pytest.raises(ConfigError, match=expected_message):
            release_dataset(source_directory, tmp_path / "rejected", about=about_path)


def test_starter_motions_are_identified_by_checksum(tmp_path):
    release_dataset(FIXTURE_DATASET.directory, tmp_path / "release")
    assert set(read_licences(tmp_path / "release")["motions"].values()) == {"GPL-3.0-or-later"}
