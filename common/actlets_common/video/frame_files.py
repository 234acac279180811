"""Selection of the image files in a directory that form one sequence of frames."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from ..io.images import IMAGE_SUFFIXES, ImageError, read_image
from ..io.listing import list_visible_entries

_NUMBER_PATTERN = re.compile(r"([0-9]+)")
# It represents a number in a name pattern, and cannot occur in a file name.
_NUMBER_PLACEHOLDER = "/"
# The fields of a time of day, a Unix time or a decimal number together form one frame number.
_TIMESTAMP_PATTERN = re.compile(r"\d+([-_.:hmsT ]\d+){3,}|\d{6,}[-_.]\d+|\d+\.\d+")
# Frames that were inserted later, as in 7, 7b, 8, are fewer than this fraction of their series.
_MAX_INSERTED_FRACTION = 0.75
_MIN_UNNUMBERED_FRAME_COUNT = 10
_SAMPLED_PAIR_COUNT = 5
_THUMBNAIL_SIZE = (32, 32)
# Limits for two consecutive frames. The variance of the difference between two unrelated images
# is the sum of their variances, which is a ratio of 1.
_MAX_VARIANCE_RATIO = 0.5
_NOISE_VARIANCE = 4
_MAX_MEAN_GREY_DIFFERENCE = 32


def list_frame_files(directory: Path) -> list[Path]:
    """List the images in `directory` in natural order (2 before 10), broken symlinks included."""
    entries = list_visible_entries(directory)
    paths = (path for path in entries if path.suffix.lower() in IMAGE_SUFFIXES)
    return sorted(
        (path for path in paths if path.is_file() or not path.exists()), key=_make_natural_sort_key
    )


def find_series(paths: Sequence[Path]) -> dict[str, list[Path]]:
    """Group `paths` into numbered series by name pattern, such as `img_#.jpg`, preserving order.

    A file that is the only match of its pattern, such as a cover image, is omitted. The result is
    empty if such files are the majority.
    """
    patterns_by_path = {
        path: _NUMBER_PATTERN.sub(_NUMBER_PLACEHOLDER, path.stem.casefold()) for path in paths
    }
    counts_by_pattern = Counter(patterns_by_path.values())
    paths_by_pattern = defaultdict(list)
    for path, pattern in patterns_by_path.items():
        has_letter_suffix = re.search(f"{_NUMBER_PLACEHOLDER}[a-z]$", pattern)
        if (
            has_letter_suffix
            and counts_by_pattern[pattern]
            < _MAX_INSERTED_FRACTION * counts_by_pattern[pattern[:-1]]
        ):
            pattern = pattern[:-1]
        paths_by_pattern[pattern].append(path)
    paths_by_series = {
        name: series_paths
        for pattern, pattern_paths in paths_by_pattern.items()
        if _NUMBER_PLACEHOLDER in pattern
        for name, series_paths in _split_series(pattern_paths).items()
        if len(series_paths) > 1
    }
    return paths_by_series if 2 * sum(map(len, paths_by_series.values())) >= len(paths) else {}


def select_frame_files(paths: Sequence[Path]) -> list[Path]:
    """Return those of `paths` that are in a numbered series, or all if there is no series."""
    return [path for series_paths in find_series(paths).values() for path in series_paths] or list(
        paths
    )


def are_unrelated_stills(paths: Sequence[Path]) -> bool:
    """Return whether the images `paths`, in playback order, are not the frames of a video.

    They are not if they are few and unnumbered, or if most of a sample of adjacent pairs differ.
    """
    if len(paths) < 2:
        return False
    if len(paths) < _MIN_UNNUMBERED_FRAME_COUNT and not find_series(paths):
        return True
    pair_indices = np.unique(
        np.linspace(0, len(paths) - 2, _SAMPLED_PAIR_COUNT).round().astype(int)
    )
    similar_pair_count = 0
    for index in pair_indices:
        similar_pair_count += _are_images_similar(paths[index], paths[index + 1])
        if 2 * similar_pair_count > len(pair_indices):
            return False
    return True


def _split_series(paths: list[Path]) -> dict[str, list[Path]]:
    """Split files with one pattern where the frame number repeats, as in cam1_#.jpg, cam2_#.jpg."""
    stem_tokens = [
        _NUMBER_PATTERN.split(_TIMESTAMP_PATTERN.sub(_join_digits, path.stem)) for path in paths
    ]
    # The frame number is the numeric field with the most distinct values.
    counter_index = max(
        reversed(range(1, min(map(len, stem_tokens)), 2)),
        key=lambda index: len({parts[index] for parts in stem_tokens}),
    )
    series_names = [
        "".join([*parts[:counter_index], "#", *parts[counter_index + 1 :]]) for parts in stem_tokens
    ]
    # Inserted frames share the number of their predecessor, and differ in the last token.
    has_unique_numbers = len({(parts[counter_index], parts[-1]) for parts in stem_tokens}) == len(
        paths
    )
    # Another field, such as a time, may vary if it does in most frames or the step is constant.
    other_fields = {
        (*parts[:counter_index], *parts[counter_index + 1 : -1]) for parts in stem_tokens
    }
    counter_steps = set(np.diff(sorted({int(parts[counter_index]) for parts in stem_tokens})))
    is_continuous = (
        len(other_fields) == 1 or 2 * len(other_fields) > len(paths) or len(counter_steps) == 1
    )
    if has_unique_numbers and is_continuous:
        return {series_names[0] + paths[0].suffix: paths}
    paths_by_series = defaultdict(list)
    for name, path in zip(series_names, paths, strict=True):
        paths_by_series[name + path.suffix.lower()].append(path)
    return paths_by_series


def _join_digits(match: re.Match[str]) -> str:
    return re.sub(r"\D", "", match[0])


def _are_images_similar(*paths: Path) -> bool:
    """Compare two images. An unreadable one counts as similar, so that the reader reports it."""
    try:
        images = [read_image(path, colour=False) for path in paths]
    except ImageError:
        return True
    first_thumbnail, second_thumbnail = (
        cv2.resize(image, _THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA).astype(float)
        for image in images
    )
    difference = first_thumbnail - second_thumbnail
    max_variance = (
        _MAX_VARIANCE_RATIO * (first_thumbnail.var() + second_thumbnail.var()) + _NOISE_VARIANCE
    )
    return bool(
        abs(difference.mean()) <= _MAX_MEAN_GREY_DIFFERENCE and difference.var() <= max_variance
    )


def _make_natural_sort_key(path: Path) -> list[int | str]:
    stem_tokens = _NUMBER_PATTERN.split(path.stem.casefold())
    return [int(token) if index % 2 else token for index, token in enumerate(stem_tokens)]
