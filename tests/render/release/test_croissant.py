"""The Croissant metadata, read with mlcroissant."""

import mlcroissant
import pytest

from actlets_render.dataset.reader import Dataset
from actlets_render.release.build import release_dataset

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def test_metadata_and_records_match_the_release(release_directory):
    croissant = mlcroissant.Dataset(release_directory / "croissant.json")
    assert (croissant.metadata.version, croissant.metadata.license) == ("2.1.0", ["CC-BY-4.0"])
    records = {record["clips/id"]: record for record in croissant.records("clips")}
    for clip in Dataset.open(release_directory).clips:
        record = records.pop(clip.id.encode())
        assert (record["clips/split"].decode(), record["clips/frames"]) == (clip.split, 4)
    assert not records


@pytest.mark.parametrize("has_about_file", [True, False])
def test_warnings_occur_only_without_publisher_metadata(
    small_dataset_directory, tmp_path, has_about_file
):
    path = tmp_path / "about.yaml"
    path.write_text("license: CC0-1.0\ndate: 2026-03-04\ncitation: Us\ncreator: A lab\nurl: x\n")
    release_dataset(
        small_dataset_directory, tmp_path / "release", about=path if has_about_file else None
    )
    issues = mlcroissant.Dataset(tmp_path / "release" / "croissant.json").metadata.issues
    assert not issues.errors
    assert bool(issues.warnings) != has_about_file
