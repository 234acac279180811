"""The YouTube Actions (UCF11) protocol, for the original AVI release or the updated MPG one."""

import re
from typing import ClassVar

from ...discovery import find_clips, get_clip_name
from ...features.extraction import ClipSource
from .base import EvaluationProtocol, Example, deduplicate_clips

CLASS_BY_STEM = {
    "shooting": "basketball",
    "biking": "biking",
    "diving": "diving",
    "golf": "golf_swing",
    "riding": "horse_riding",
    "juggle": "soccer_juggling",
    "swing": "swing",
    "tennis": "tennis_swing",
    "jumping": "trampoline_jumping",
    "spiking": "volleyball_spiking",
    "walk_dog": "walking",
}
# The protocol uses every clip of these classes, and _CLIPS_PER_GROUP per group of the others.
_UNSAMPLED_CLIP_COUNTS = {"biking": 145, "walking": 123}
_CLIPS_PER_GROUP = 4
_GROUP_COUNT = 25
_CLIP_NAME_PATTERN = re.compile(rf"v_({'|'.join(CLASS_BY_STEM)})_([0-9]+)_([0-9]+)")


class YouTubeProtocol(EvaluationProtocol):
    name = "youtube"
    title = "YouTube Actions"
    split_description = (
        "Leave one group out. All biking and walking clips are used, "
        "and clips 01 to 04 of every other group."
    )
    layout_description = "<class>/v_<action>_<group>/v_<action>_<group>_<clip>.avi or .mpg"
    official_clip_counts = (
        dict.fromkeys(CLASS_BY_STEM.values(), _GROUP_COUNT * _CLIPS_PER_GROUP)
        | _UNSAMPLED_CLIP_COUNTS
    )
    paper_accuracy: ClassVar = {
        "basketball": (22.33, 42.00, 38.67),
        "biking": (72.29, 68.98, 83.87),
        "diving": (90.00, 88.00, 92.00),
        "golf_swing": (77.00, 77.00, 87.00),
        "horse_riding": (67.00, 70.00, 73.00),
        "soccer_juggling": (46.00, 55.00, 59.00),
        "swing": (73.00, 79.00, 76.00),
        "tennis_swing": (51.00, 44.00, 55.00),
        "trampoline_jumping": (66.00, 63.00, 73.00),
        "volleyball_spiking": (67.00, 81.00, 81.00),
        "walking": (34.83, 39.90, 50.36),
    }

    def find_examples(self) -> list[Example]:
        keyed_paths, unmatched_paths = [], []
        for path in find_clips(self.directory):
            if match := _CLIP_NAME_PATTERN.fullmatch(get_clip_name(path).lower()):
                stem, group, number = match.groups()
                keyed_paths.append(((CLASS_BY_STEM[stem], int(group), int(number)), path))
            else:
                unmatched_paths.append(path)
        self.record_skipped_paths(unmatched_paths, "clip(s) not named v_<action>_<group>_<clip>")
        return [
            Example(ClipSource(path), label, f"{group:02}")
            for (label, group, number), path in sorted(deduplicate_clips(keyed_paths).items())
            if label in _UNSAMPLED_CLIP_COUNTS or number <= _CLIPS_PER_GROUP
        ]
