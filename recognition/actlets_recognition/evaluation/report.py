"""Output files of an evaluation: results.json and a self-contained report.html."""

import json
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from actlets_common.errors import ActletsError
from actlets_common.html import encode_data_uri, write_page
from actlets_common.io.atomic import write_text

from ..features.extraction import ClipSource
from .cross_validation import COMBINED_KEY, MOTION_KEY
from .misclassifications import Misclassification, group_misclassifications
from .paper_comparison import select_paper_results
from .runner import Evaluation
from .serialization import format_clip_path, serialize_evaluation

# Bounds the page's size and the decoding time. Further clips are listed by name only.
_MAX_THUMBNAIL_COUNT = 400
_THUMBNAIL_FRAME_COUNT = 3
_THUMBNAIL_HEIGHT = 96
_THUMBNAIL_FPS, _THUMBNAIL_MAX_SECONDS = 10, 20
_COLUMN_HEADINGS = {"bof": "BoF", MOTION_KEY: "Motion only"}


def format_heading(result_key: str) -> str:
    """Return the column heading for a key of `Evaluation.accuracy`."""
    return _COLUMN_HEADINGS.get(result_key, result_key.capitalize())


def sort_result_keys(evaluation: Evaluation) -> list[str]:
    """Return the result keys as in the paper's tables: BoF first, and the combination last."""
    return sorted(evaluation.accuracy, key=lambda key: (key == COMBINED_KEY, key != "bof"))


def write_report(evaluation: Evaluation, output_directory: Path) -> None:
    """Write results.json and report.html to `output_directory`."""
    results = serialize_evaluation(evaluation)
    results_json = json.dumps(results, indent=1, allow_nan=False)
    write_text(output_directory / "results.json", results_json + "\n")
    column_keys = sort_result_keys(evaluation)
    labels = np.searchsorted(evaluation.classes, [example.label for example in evaluation.examples])
    cells_by_key = {
        key: group_misclassifications(evaluation.predictions[key], labels) for key in column_keys
    }
    main_clips = [clip for clips in cells_by_key[evaluation.main_key].values() for clip in clips]
    clip_paths = [
        format_clip_path(evaluation, example.source.path) for example in evaluation.examples
    ]
    write_page(
        output_directory / "report.html",
        "actlets_recognition",
        "report.html",
        results=_replace_surrogates(results),
        protocol=evaluation.protocol,
        columns={key: format_heading(key) for key in column_keys},
        main_key=evaluation.main_key,
        paper=select_paper_results(evaluation),
        format_heading=format_heading,
        cells_by_key=cells_by_key,
        misclassified_counts={
            key: len({clip.example_index for clips in cells.values() for clip in clips})
            for key, cells in cells_by_key.items()
        },
        clip_paths=_replace_surrogates(clip_paths),
        thumbnail_uris=_create_thumbnail_uris(evaluation, main_clips),
    )


def _replace_surrogates(json_value: object) -> object:
    """Replace the lone surrogates of undecodable file names, which UTF-8 cannot encode."""
    return json.loads(json.dumps(json_value, ensure_ascii=False).encode(errors="replace"))


def _create_thumbnail_uris(
    evaluation: Evaluation, clips: list[Misclassification]
) -> dict[int, str | None]:
    """Return thumbnails by example index, for the `clips` with the largest margins."""
    indices = dict.fromkeys(
        clip.example_index for clip in sorted(clips, key=lambda clip: -clip.margin)
    )
    return {
        index: _create_thumbnail_uri(evaluation.examples[index].source)
        for index in islice(indices, _MAX_THUMBNAIL_COUNT)
    }


def _create_thumbnail_uri(source: ClipSource) -> str | None:
    """Return a data URI of evenly spaced frames, or None if the clip is no longer readable."""
    stream = source.open_clip().frames(height=_THUMBNAIL_HEIGHT, fps=_THUMBNAIL_FPS, colour=True)
    try:
        frames = list(islice(stream, _THUMBNAIL_FPS * _THUMBNAIL_MAX_SECONDS))
    except ActletsError:
        return None
    positions = (np.arange(_THUMBNAIL_FRAME_COUNT) + 0.5) * len(frames) / _THUMBNAIL_FRAME_COUNT
    image = np.hstack([frames[int(position)] for position in positions])
    _, jpeg = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 70])
    return encode_data_uri(jpeg.tobytes(), "image/jpeg")
