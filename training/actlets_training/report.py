"""The HTML training report: trajectories, a sample patch and the precision of every actlet."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from actlets_common.html import encode_data_uri, write_page
from actlets_common.parallel.executor import Executor, unwrap_result
from actlets_render.dataset.reader import Dataset
from actlets_render.dataset.records import Clip

from .bank import Bank
from .data.trajectories import get_image_positions
from .recipes.job import ActletExample, RecipeOutput

_REPORT_MARKER = "<!-- Written by actlets train -->"
_THUMBNAIL_SIDE_PIXELS = 104
# Colours are BGR.
_BACKGROUND_COLOUR, _AXIS_COLOUR = (250, 248, 246), (222, 216, 210)
_MEMBER_COLOUR, _MEAN_COLOUR, _TRACK_COLOUR = (214, 140, 70), (70, 30, 10), (0, 220, 255)
_SUBPIXEL_BITS = 4
# In character heights. Without a minimum, the jitter of a static joint would fill its plot.
_MIN_PLOT_EXTENT = 0.15


def is_report(path: Path) -> bool:
    """Return whether `path` is a file that `write_report` wrote."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _REPORT_MARKER.encode() in file.read(2**14)


def write_report(
    report_path: Path, bank: Bank, recipe_output: RecipeOutput, dataset: Dataset, executor: Executor
) -> None:
    """Write a self-contained HTML report of `bank`, with the examples of `recipe_output`."""
    actlets = bank.actlets
    examples = {
        actlet_index: example
        for actlet_index, example in enumerate(recipe_output.examples)
        if example
    }
    patches = _render_patches(dataset, examples, executor)
    actlets_by_group: dict[tuple[str, str], list[dict[str, object]]] = defaultdict(list)
    for actlet_index, example in examples.items():
        plot, plot_width = _plot_trajectories(
            example.trajectories, actlets.trajectory[actlet_index]
        )
        image = np.hstack([plot, patches[actlet_index]])
        _, jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 82])
        average_precision = float(actlets.average_precision[actlet_index])
        actlets_by_group[str(actlets.view[actlet_index]), str(actlets.joint[actlet_index])].append(
            {
                "index": actlet_index,
                "image_uri": encode_data_uri(jpeg.tobytes(), "image/jpeg"),
                "plot_width": plot_width,
                "clip_id": example.clip.id,
                "cluster_size": int(actlets.cluster_size[actlet_index]),
                "precision": None if np.isnan(average_precision) else average_precision,
                "chance": float(actlets.chance_precision[actlet_index]),
            }
        )
    # A report is distributed with its bank, so it must not contain the dataset's path.
    dataset_prefix = f"{dataset.directory}{os.sep}"
    failures = [failure.removeprefix(dataset_prefix) for failure in recipe_output.failures]
    write_page(
        report_path,
        "actlets_training",
        "training.html",
        bank=bank,
        actlets_by_group=actlets_by_group,
        views=list(dict.fromkeys(actlets.view.tolist())),
        joints=sorted(set(actlets.joint.tolist())),
        evaluated_count=int(np.isfinite(actlets.average_precision).sum()),
        warnings=[*failures, *recipe_output.notes],
        thumbnail_pixels=_THUMBNAIL_SIDE_PIXELS,
    )


def _plot_trajectories(
    trajectories: np.ndarray, mean_trajectory: np.ndarray
) -> tuple[np.ndarray, float]:
    """Plot (members, steps, 2) and (steps, 2) displacements from a common origin.

    Return the BGR image and its width. Displacements and the width are in character heights.
    """
    displacements = np.concatenate([trajectories, mean_trajectory[None]])
    polylines = np.pad(displacements, ((0, 0), (1, 0), (0, 0))).cumsum(axis=1)
    min_corner, max_corner = polylines.min(axis=(0, 1)), polylines.max(axis=(0, 1))
    plot_width = 1.1 * max(float((max_corner - min_corner).max()), _MIN_PLOT_EXTENT)
    side_pixels = _THUMBNAIL_SIDE_PIXELS
    polylines = ((polylines - (min_corner + max_corner) / 2) / plot_width + 0.5) * side_pixels
    image = np.full((side_pixels, side_pixels, 3), _BACKGROUND_COLOUR, np.uint8)
    x, y = polylines[0, 0]
    _draw_polylines(
        image, np.array([[[x, 0], [x, side_pixels]], [[0, y], [side_pixels, y]]]), _AXIS_COLOUR
    )
    _draw_polylines(image, polylines[:-1], _MEMBER_COLOUR)
    _draw_track(image, polylines[-1], _MEAN_COLOUR)
    return image, plot_width


def _draw_polylines(
    image: np.ndarray, polylines: np.ndarray, colour: Sequence[int], thickness: int = 1
) -> None:
    fixed_point_polylines = np.rint(polylines * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.polylines(
        image, list(fixed_point_polylines), False, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS
    )


def _draw_track(image: np.ndarray, positions: np.ndarray, colour: Sequence[int]) -> None:
    """Draw a polyline through (points, 2) pixel `positions`, with a dot at the last point."""
    _draw_polylines(image, positions[None], colour, thickness=2)
    _draw_polylines(image, positions[None, [-1, -1]], colour, thickness=6)


def _render_patches(
    dataset: Dataset, examples: dict[int, ActletExample], executor: Executor
) -> dict[int, np.ndarray]:
    """Return the patches of `examples` by actlet index, decoding every clip once."""
    examples_by_clip: dict[str, dict[int, ActletExample]] = defaultdict(dict)
    for actlet_index, example in examples.items():
        examples_by_clip[example.clip.id][actlet_index] = example
    tasks = [
        (clip, examples_by_clip[clip.id]) for clip in dataset.clips if clip.id in examples_by_clip
    ]
    render_clip_patches = partial(_render_clip_patches, replace(dataset, clips=()))
    patches: dict[int, np.ndarray] = {}
    for _, result in executor.map(render_clip_patches, tasks, description="Writing the report"):
        patches |= unwrap_result(result)
    return patches


def _render_clip_patches(
    dataset: Dataset, task: tuple[Clip, dict[int, ActletExample]]
) -> dict[int, np.ndarray]:
    """Crop every example's patch from its middle frame, and draw the joint's track on it."""
    clip, examples = task
    tracks = dataset.tracks(clip, optional=False)
    indices_by_frame = defaultdict(list)
    for actlet_index, example in examples.items():
        indices_by_frame[example.start_frame + example.step_count // 2].append(actlet_index)
    frames = islice(dataset.video(clip).frames(colour=True), max(indices_by_frame) + 1)
    side_pixels, patches = _THUMBNAIL_SIDE_PIXELS, {}
    for frame_index, frame in enumerate(frames):
        for actlet_index in indices_by_frame.get(frame_index, ()):
            example = examples[actlet_index]
            frame_slice = slice(example.start_frame, example.start_frame + example.step_count + 1)
            positions = get_image_positions(tracks, [example.joint])[frame_slice, 0]
            scale = side_pixels / (example.patch_size * tracks.height_px[frame_slice].mean())
            translation = (side_pixels - 1) / 2 - scale * positions.mean(axis=0)
            transform = np.column_stack([scale * np.eye(2), translation])
            patch = cv2.warpAffine(
                frame, transform, (side_pixels, side_pixels), flags=cv2.INTER_CUBIC
            )
            patches[actlet_index] = cv2.cvtColor(patch, cv2.COLOR_RGB2BGR)
            _draw_track(patches[actlet_index], scale * positions + translation, _TRACK_COLOUR)
    return patches
