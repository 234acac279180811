"""The bundled table of CMU's skeletons and trials, which `scripts/bake cmu` writes."""

import json
import re
from dataclasses import dataclass
from functools import cache

import numpy as np

import actlets_assets

CMU_HEADER_FPS = 120  # every file declares it, whatever the capture rate
SIGNATURE_FPS = 30
SIGNATURE_FRAME_INDICES = np.array([2, 5, 9, 15])  # at SIGNATURE_FPS, from the first captured frame

_TRIAL_NAME_PATTERN = re.compile(r"(?<!\d)(?=(\d{1,3})_(\d{1,3})(?!\d))")


@dataclass(frozen=True)
class CmuTrial:
    """One of CMU's 2,548 files."""

    name: str  # such as "07_01"
    subject: str  # such as "7"
    original_name: str  # the trial that this is a byte-identical copy of, or else `name`
    take: str  # equal for copies, and for the two halves of a two-person take
    capture_fps: int
    frame_count: int | None  # at SIGNATURE_FPS; None if the trial has no signature


@dataclass(frozen=True)
class CmuTable:
    """The skeletons of S subjects, and the signatures of N original trials."""

    trials: dict[str, CmuTrial]
    related_subjects: dict[str, list[str]]  # the subject, its partner, and those with its skeleton
    subjects: np.ndarray  # (S,) of str
    bone_lengths: np.ndarray  # (S, B), relative to the longest bone
    signature_trials: list[CmuTrial]
    signature_subjects: np.ndarray  # (N,) of int
    signature_frame_counts: np.ndarray  # (N,)
    signature_angles: np.ndarray  # (N, len(SIGNATURE_FRAME_INDICES), 3): the root's, in degrees


@cache
def load_cmu_table() -> CmuTable:
    """Load the bundled table."""
    content = json.loads(actlets_assets.CMU_TABLE_PATH.read_bytes())
    entries = content["trials"]
    first_subject_by_partner = {
        second_subject: first_subject
        for first_subject, second_subject in content["partners"].items()
    }
    trials = {}
    for name, entry in entries.items():
        original_name = entry.get("copy_of", name)
        original_subject, trial_number = original_name.split("_")
        take_subject = first_subject_by_partner.get(original_subject, original_subject)
        trials[name] = CmuTrial(
            name=name,
            subject=str(int(name.split("_")[0])),
            original_name=original_name,
            take=f"{take_subject}_{trial_number}",
            capture_fps=entries[original_name]["fps"],
            frame_count=entries[original_name].get("frames"),
        )
    signature_trials = [trials[name] for name, entry in entries.items() if "angles" in entry]
    angles = np.array([entries[trial.name]["angles"] for trial in signature_trials]) / 10
    return CmuTable(
        trials=trials,
        related_subjects=_find_related_subjects(content["skeletons"], content["partners"]),
        subjects=np.array(list(content["skeletons"])),
        bone_lengths=np.array(list(content["skeletons"].values())),
        signature_trials=signature_trials,
        signature_subjects=np.array([int(trial.subject) for trial in signature_trials]),
        signature_frame_counts=np.array([trial.frame_count for trial in signature_trials]),
        signature_angles=angles.reshape(len(signature_trials), -1, 3),
    )


def find_named_trial(file_name: str) -> CmuTrial | None:
    """Return the trial whose name occurs in `file_name`. This does not confirm the content."""
    trials = load_cmu_table().trials
    names = (
        f"{int(subject):02}_{int(trial_number):02}"
        for subject, trial_number in _TRIAL_NAME_PATTERN.findall(file_name)
    )
    return next((trials[name] for name in names if name in trials), None)


def _find_related_subjects(
    skeletons: dict[str, list[float]], partners: dict[str, str]
) -> dict[str, list[str]]:
    related_subjects = {
        subject: [
            other_subject for other_subject in skeletons if skeletons[other_subject] == bone_lengths
        ]
        for subject, bone_lengths in skeletons.items()
    }
    for first_subject, second_subject in partners.items():
        related_subjects[first_subject].append(second_subject)
        related_subjects[second_subject].append(first_subject)
    return related_subjects
