"""Output files of a timeline: JSON, CSV and a PNG plot."""

import csv
import io
import json
import re
from pathlib import Path
from typing import Any

from actlets_common.errors import ActletsError
from actlets_common.io.atomic import write_text

from ..classification.classifier import serialize_prediction
from ..discovery import get_clip_name
from .stored_paths import format_stored_path
from .timeline_plot import write_timeline_plot
from .timelines import Timeline

TIMELINE_FORMAT_VERSION = 1
# Matches labels that a spreadsheet would parse as a formula, a number, a date or a boolean.
_SPREADSHEET_VALUE_PATTERN = re.compile(
    r"[\s=+\-@'.$(#\d]|(true|false)$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*\W*\d",
    re.IGNORECASE,
)


def write_timeline(timeline: Timeline, stem: str | Path) -> list[Path]:
    """Write `stem`.json, `stem`.csv and `stem`.png, and return their paths.

    Existing files are overwritten only if they belong to a timeline.
    """
    json_path, csv_path, plot_path = paths = _list_output_paths(stem)
    if (existing_path := next(filter(Path.exists, paths), None)) and not _read_timeline_json(stem):
        raise ActletsError(
            f"{existing_path}: already exists and is not a timeline file. Pass another stem."
        )
    record = serialize_timeline(timeline) | {"video": format_stored_path(timeline.video)}
    write_text(json_path, json.dumps(record, indent=1) + "\n")
    write_text(csv_path, _format_csv(timeline))
    write_timeline_plot(timeline, plot_path)
    return paths


def choose_output_stem(output_directory: Path, timeline: Timeline) -> Path:
    """Return a stem in `output_directory` that is unused, or has a timeline of the same video.

    The stem is the video's name, with a numeric suffix if necessary.
    """
    clip_name = get_clip_name(timeline.video.absolute())
    stem, suffix_number = output_directory / clip_name, 1
    while any(map(Path.exists, _list_output_paths(stem))):
        if _read_timeline_json(stem).get("video_digest") == timeline.video_digest:
            break
        suffix_number += 1
        stem = output_directory / f"{clip_name}-{suffix_number}"
    return stem


def serialize_timeline(timeline: Timeline) -> dict[str, object]:
    """Return the contents of a timeline's JSON file. docs/own-videos.md specifies the keys."""
    return {
        **serialize_prediction(timeline.video, timeline.overall_prediction),
        "segments": [
            {
                "start": segment.start,
                "end": segment.end,
                "label": segment.label,
                "score": segment.score,
                "status": segment.status,
            }
            for segment in timeline.segments
        ],
        "video_digest": timeline.video_digest,
        "format_version": TIMELINE_FORMAT_VERSION,
    }


def _list_output_paths(stem: str | Path) -> list[Path]:
    return [Path(f"{stem}.{suffix}") for suffix in ("json", "csv", "png")]


def _read_timeline_json(stem: str | Path) -> dict[str, Any]:
    """Read `stem`.json. Return an empty dictionary if it is missing or is not a timeline."""
    try:
        record = json.loads(_list_output_paths(stem)[0].read_bytes())
        return record if {"video", "segments", "format_version"} <= record.keys() else {}
    except AttributeError, OSError, ValueError:
        return {}


def _format_csv(timeline: Timeline) -> str:
    buffer = io.StringIO()
    buffer.write("\ufeff")  # Excel detects UTF-8 only from a byte order mark.
    writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["start", "end", "label", "score", "status"])
    for segment in timeline.segments:
        needs_escape = _SPREADSHEET_VALUE_PATTERN.match(segment.label or "")
        label = f"'{segment.label}" if needs_escape else segment.label
        writer.writerow([segment.start, segment.end, label, segment.score, segment.status])
    return buffer.getvalue()
