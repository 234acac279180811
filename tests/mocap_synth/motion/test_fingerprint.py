import numpy as np
import pytest

import actlets_assets
from mocap_synth.motion.fingerprint import compute_fingerprint, split_fingerprint

HIERARCHY = "HIERARCHY\nROOT a\n{\nOFFSET 0 0 0\nCHANNELS 3 Xposition Yposition Zposition\n}\n"


def write_motion(path, values, number_format="{:.4f}", separator=" ", newline="\n"):
    rows = "".join(separator.join(map(number_format.format, row)) + "\n" for row in values)
    text = f"{HIERARCHY}MOTION\nFrames: {len(values)}\nFrame Time: 0.01\n{rows}"
    path.write_text(text, newline=newline)
    return path


def compute_digests(path):
    return set(split_fingerprint(compute_fingerprint(path)))


@pytest.mark.parametrize("seed", range(20))
def test_formatting_is_ignored_and_values_are_not(tmp_path, seed):
    rng = np.random.default_rng(seed)
    values = (rng.normal(size=(rng.integers(1, 90), 3)) * [0.01, 10, 100]).round(4)
    expected_digests = compute_digests(write_motion(tmp_path / "a.bvh", values))
    format_options = {
        "separator": rng.choice([" ", "\t", "   "]),
        "newline": rng.choice(["\r\n", "\r"]),
    }
    for number_format in ("{}", "{:+.6f}", "{:.8e}"):
        path = write_motion(tmp_path / "b.bvh", values + 0.0, number_format, **format_options)
        assert compute_digests(path) == expected_digests
    for number_format in ("{:.1f}", "{:.2f}", "{:.3f}"):
        assert (
            compute_digests(write_motion(tmp_path / "b.bvh", values, number_format))
            & expected_digests
        )
    assert not compute_digests(write_motion(tmp_path / "b.bvh", values + 0.2)) & expected_digests


def test_starter_motions_share_no_digest():
    digests = [
        compute_digests(path) for path in actlets_assets.STARTER_MOTION_DIRECTORY.glob("*.bvh")
    ]
    assert len(set().union(*digests)) == sum(map(len, digests))


def test_fingerprint_matches_the_golden_value(tmp_path):
    path = write_motion(tmp_path / "a.bvh", [[-0.00001, 1.25, 3.14159], [4, 5, 6]], "{}")
    assert compute_fingerprint(path) == (
        "66adaf2c39e1-de4853b09f3f-e9a8d5e76de7-c9265a6a7875-585e0e8fb2ff"
    )
