"""Datasets in every released format must stay readable. Never regenerate the fixtures."""

import pytest

from actlets_render.dataset.windows import ClipWindows
from actlets_render.release.verify import verify_dataset
from tests.support.copied_datasets import FIXTURE_DIRECTORY


@pytest.mark.parametrize(("name", "split"), [("dataset-1", None), ("release-1", "train")])
def test_format_1_verifies_and_reads_reference_values(name, split):
    verification = verify_dataset(FIXTURE_DIRECTORY / name)
    assert (verification.problems, verification.notes) == ((), ())
    assert (verification.clip_count, verification.frame_count) == (3, 12)
    passes = ["mask", "parts", "depth", "normal", "flow"]
    windows = ClipWindows(FIXTURE_DIRECTORY / name, split=split, length=4, passes=passes)
    assert len(windows) == (1 if split else 3)
    (walk_window,) = (window for window in windows if window["id"] == "synthetic_walk_1")
    assert (walk_window["character"], walk_window["mask"].sum(), walk_window["parts"].max()) == (
        "man_slim",
        445,
        14,
    )
    assert walk_window["joints_2d"][2, 0] == pytest.approx([20.2172, 3.7020], abs=1e-4)
    assert walk_window["joints_3d"][2, 0] == pytest.approx([0.0189, -0.1304, 1.5498], abs=1e-4)
    assert walk_window["frames"].mean(axis=(0, 1, 2)) == pytest.approx(
        [120.0, 102.6, 84.0], abs=1.5
    )
    corner_values = [
        walk_window["depth"][2, 29, 0],
        *walk_window["normal"][2, 29, 0],
        *walk_window["flow"][0, 29, 0],
    ]
    assert corner_values == pytest.approx([2.6957, 0, -0.9945, -0.1046, -4.4688, 0.7873], abs=1e-4)
