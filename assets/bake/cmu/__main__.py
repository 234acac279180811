"""Write the table of CMU's skeletons, trials, capture rates, copies and two-person takes.

Run `scripts/bake cmu BVH_DIRECTORY RATES_CSV [OUTPUT_FILE]`. BVH_DIRECTORY has the trials of the
MotionBuilder conversion, with their T-pose frame, either unchanged or decimated to 30 fps.
RATES_CSV has a row for every trial, with the columns `trial`, `capture_fps` (blank: the rate of
the subject's other trials) and `note` ("copy of TRIAL" for a byte-identical copy).
"""

import csv
import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from actlets_assets import CMU_TABLE_PATH
from mocap_synth.motion.cmu.identification import get_root_angles, measure_bone_lengths
from mocap_synth.motion.cmu.table import CMU_HEADER_FPS, SIGNATURE_FPS, SIGNATURE_FRAME_INDICES
from mocap_synth.motion.readers.bvh import BvhMotion, read_bvh

# Pairs of subjects whose trials of equal number are the same two-person take.
PARTNER_SUBJECTS = [["18", "19"], ["20", "21"], ["22", "23"], ["33", "34"], ["60", "61"]]


def build_table(bvh_directory: Path, rates_path: Path) -> dict[str, Any]:
    """Build the content of the table from the trials below `bvh_directory`."""
    with rates_path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    paths_by_trial = {path.stem: path for path in bvh_directory.rglob("*.bvh")}
    skeletons: dict[str, list[float]] = {}
    trials: dict[str, dict[str, Any]] = {}
    for row in rows:
        trial_name, subject = row["trial"], row["trial"].split("_")[0]
        if row["note"].startswith("copy of "):
            trials[trial_name] = {"copy_of": row["note"].removeprefix("copy of ")}
        else:
            trials[trial_name] = {
                "fps": int(row["capture_fps"] or _find_subject_fps(rows, subject))
            }
        if trial_name not in paths_by_trial:
            continue
        bvh = read_bvh(paths_by_trial[trial_name])
        bone_lengths = measure_bone_lengths(bvh).round(4).tolist()
        if skeletons.setdefault(str(int(subject)), bone_lengths) != bone_lengths:
            raise ValueError(
                f"{paths_by_trial[trial_name]}: bone lengths differ from subject {subject}'s"
            )
        if "fps" in trials[trial_name]:
            trials[trial_name] |= _compute_signature(bvh, trials[trial_name]["fps"])
    return {"partners": dict(PARTNER_SUBJECTS), "skeletons": skeletons, "trials": trials}


def format_table(table: dict[str, Any]) -> str:
    """Format `table` as JSON with one line for each subject or trial."""
    sections = [
        f'"{section}":{{\n'
        + ",\n".join(
            f'"{key}":{json.dumps(value, separators=(",", ":"))}' for key, value in entries.items()
        )
        + "\n}"
        for section, entries in table.items()
    ]
    return "{" + ",\n".join(sections) + "}\n"


def _find_subject_fps(rows: list[dict[str, str]], subject: str) -> str:
    fps_counts = Counter(
        row["capture_fps"] for row in rows if row["trial"].startswith(f"{subject}_")
    )
    del fps_counts[""]
    if len(fps_counts) != 1:
        raise ValueError(
            f"subject {subject}: a blank capture_fps requires one distinct value in the other "
            f"trials, got {sorted(fps_counts)}"
        )
    return next(iter(fps_counts))


def _compute_signature(bvh: BvhMotion, capture_fps: int) -> dict[str, Any]:
    """Return the frame count at SIGNATURE_FPS, and the root's angles in tenths of a degree."""
    has_original_rate = round(1 / bvh.frame_time) == CMU_HEADER_FPS
    frame_indices = np.arange(
        1, len(bvh.values), capture_fps // SIGNATURE_FPS if has_original_rate else 1
    )
    angles = get_root_angles(
        bvh, frame_indices[np.minimum(SIGNATURE_FRAME_INDICES, len(frame_indices) - 1)]
    )
    return {
        "frames": len(frame_indices),
        "angles": (angles * 10).round().astype(int).ravel().tolist(),
    }


def main(bvh_directory: Path, rates_path: Path, output_path: Path = CMU_TABLE_PATH) -> None:
    output_path.write_bytes(format_table(build_table(bvh_directory, rates_path)).encode())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
