"""The Weizmann actions protocol."""

import re

from ...discovery import find_clips, get_clip_name
from ...features.extraction import ClipSource
from .base import EvaluationProtocol, Example, deduplicate_clips

_CLASSES = ("bend", "jack", "jump", "pjump", "run", "side", "skip", "walk", "wave1", "wave2")
_ACTOR_COUNT = 9
# An optional digit after the class name is the take number: lena_run1, lena_run2.
_CLIP_NAME_PATTERN = re.compile(rf"([a-z]+)_({'|'.join(_CLASSES)})([12]?)")


class WeizmannProtocol(EvaluationProtocol):
    name = "weizmann"
    title = "Weizmann"
    split_description = "Leave one actor out."
    layout_description = "<actor>_<class>.avi"
    official_clip_counts = dict.fromkeys(_CLASSES, _ACTOR_COUNT)

    def find_examples(self) -> list[Example]:
        keyed_paths, unmatched_paths = [], []
        for path in find_clips(self.directory):
            if match := _CLIP_NAME_PATTERN.fullmatch(get_clip_name(path).lower()):
                actor, label, take_number = match.groups()
                keyed_paths.append(((label, actor, take_number), path))
            else:
                unmatched_paths.append(path)
        self.record_skipped_paths(unmatched_paths, "clip(s) not named <actor>_<class>")
        return [
            Example(ClipSource(path), label, group=actor)
            for (label, actor, _), path in sorted(deduplicate_clips(keyed_paths).items())
        ]
