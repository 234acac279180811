"""The plot of a timeline: thumbnails above one row of segments and probabilities per class."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from actlets_common.io.atomic import write_atomically

from ..features.status import format_status
from .segmentation import interpolate_probabilities
from .timelines import Timeline

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_ROW_COUNT = 20
_MAX_LABEL_CHARACTERS, _MAX_TITLE_CHARACTERS = 32, 100
_CURVE_POINT_COUNT = 2000
# In inches.
_FIGURE_WIDTH, _ROW_HEIGHT, _THUMBNAIL_HEIGHT = 12, 0.42, 0.85
_BOTTOM_MARGIN, _TOP_MARGIN = 0.55, 0.5
# As fractions of the figure's width.
_AXES_LEFT, _AXES_WIDTH = 0.15, 0.83


def write_timeline_plot(timeline: Timeline, path: Path) -> None:
    """Plot `timeline` and write the image to `path` atomically."""
    with write_atomically(path) as temporary_path, warnings.catch_warnings():
        # Class names can use scripts that the default font does not cover.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        _plot_timeline(timeline).savefig(temporary_path, dpi=110)


def _plot_timeline(timeline: Timeline) -> Figure:
    from matplotlib import colormaps  # Slow to import.
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    classes = list(timeline.overall_prediction.scores)
    row_labels = _select_row_labels(timeline)
    axes_height = _ROW_HEIGHT * len(row_labels)
    figure_height = _BOTTOM_MARGIN + axes_height + _THUMBNAIL_HEIGHT + _TOP_MARGIN
    figure = Figure((_FIGURE_WIDTH, figure_height))
    axes = figure.add_axes(
        (_AXES_LEFT, _BOTTOM_MARGIN / figure_height, _AXES_WIDTH, axes_height / figure_height)
    )
    times, probabilities = _resample_probabilities(timeline)
    for row_index, label in enumerate(row_labels):
        colour = "0.55" if label is None else colormaps["tab10"](row_index % 10)
        time_ranges = [
            (segment.start, segment.end - segment.start)
            for segment in timeline.segments
            if segment.label == label
        ]
        axes.broken_barh(
            time_ranges, (row_index - 0.42, 0.84), color=colour, alpha=0.45, linewidth=0
        )
        axes.axhline(row_index + 0.42, color="0.88", linewidth=0.6, zorder=0)
        if label is not None:
            curve = row_index + 0.42 - 0.84 * probabilities[:, classes.index(label)]
            axes.plot(times, curve, color=colour, linewidth=1.3)
    is_too_short = timeline.overall_prediction.status == "too_short"
    unlabelled_text = format_status("too_short" if is_too_short else "no_motion")
    tick_labels = [
        unlabelled_text if label is None else _format_label(label, _MAX_LABEL_CHARACTERS)
        for label in row_labels
    ]
    axes.set_yticks(range(len(row_labels)), tick_labels, parse_math=False, fontsize=9)
    axes.set(xlim=(0, timeline.duration), ylim=(len(row_labels) - 0.5, -0.5))
    axes.set_xlabel("Bands are segments. Lines are probabilities.", color="0.4", fontsize=9)
    axes.xaxis.set_major_locator(MaxNLocator(12, steps=[1, 2, 3, 6, 10], integer=True))
    axes.xaxis.set_major_formatter(lambda time, _: f"{time // 60:.0f}:{time % 60:02.0f}")
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "left", "right"]].set_visible(False)

    thumbnail_bottom = (_BOTTOM_MARGIN + axes_height + 0.05) / figure_height
    thumbnail_axes = figure.add_axes(
        (_AXES_LEFT, thumbnail_bottom, _AXES_WIDTH, _THUMBNAIL_HEIGHT / figure_height)
    )
    image = _tile_thumbnails(timeline, _FIGURE_WIDTH * _AXES_WIDTH / _THUMBNAIL_HEIGHT)
    thumbnail_axes.imshow(image, "gray", aspect="auto", vmin=0, vmax=255)
    thumbnail_axes.set_axis_off()
    title = _format_label(timeline.video.name, _MAX_TITLE_CHARACTERS)
    thumbnail_axes.set_title(title, loc="left", fontsize=11, parse_math=False)
    return figure


def _select_row_labels(timeline: Timeline) -> list[str | None]:
    """Return the classes with the longest total duration, then None if a segment has no label."""
    durations = dict.fromkeys(timeline.overall_prediction.scores, 0.0)
    for segment in timeline.segments:
        if segment.label is not None:
            durations[segment.label] += segment.end - segment.start
    top_classes = sorted(durations, key=lambda label: -durations[label])[:_MAX_ROW_COUNT]
    row_labels: list[str | None] = [label for label in durations if label in top_classes]
    if any(segment.label is None for segment in timeline.segments):
        row_labels.append(None)
    return row_labels


def _resample_probabilities(timeline: Timeline) -> tuple[np.ndarray, np.ndarray]:
    """Return uniform times and (times, classes) probabilities, which are NaN without motion."""
    times = np.linspace(0, timeline.duration, _CURVE_POINT_COUNT)
    probabilities = np.full((len(times), timeline.window_probabilities.shape[1]), np.nan)
    start_times = [segment.start for segment in timeline.segments]
    segment_indices = np.searchsorted(start_times, times, "right") - 1
    has_label = np.array([segment.label is not None for segment in timeline.segments])
    has_motion = has_label[segment_indices]
    if has_motion.any():
        probabilities[has_motion] = interpolate_probabilities(
            times[has_motion], timeline.window_times, timeline.window_probabilities
        )
    return times, probabilities


def _tile_thumbnails(timeline: Timeline, aspect_ratio: float) -> np.ndarray:
    """Fill a row of `aspect_ratio` with the thumbnails nearest in time to the tile centres."""
    times, images = zip(*timeline.thumbnails, strict=True)
    tile_count = max(1, round(aspect_ratio * images[0].shape[0] / images[0].shape[1]))
    tile_times = (np.arange(tile_count) + 0.5) / tile_count * timeline.duration
    nearest_indices = np.abs(tile_times[:, None] - times).argmin(axis=1)
    return np.hstack(
        [np.pad(images[index], [(0, 0), (1, 1)], constant_values=255) for index in nearest_indices]
    )


def _format_label(text: str, max_character_count: int) -> str:
    """Replace unprintable characters, and truncate to `max_character_count` characters."""
    text = "".join(character if character.isprintable() else "?" for character in text)
    return text if len(text) <= max_character_count else f"{text[: max_character_count - 1]}…"
