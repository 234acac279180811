"""`actlets predict`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from actlets_common.errors import ActletsError
from actlets_common.text import escape_controls

from .options import WorkersOption
from .reporting import logger

if TYPE_CHECKING:
    from actlets_recognition.classification.model import Model
    from actlets_recognition.features.status import Status


def predict(
    model: Annotated[Path, typer.Argument(help="A model file from `actlets fit`.")],
    videos: Annotated[
        list[Path],
        typer.Argument(metavar="VIDEO", help="Videos, or directories of frames or of videos."),
    ],
    as_json: Annotated[
        bool,
        typer.Option("--json", help="Print one JSON line per video: video, label, status, scores."),
    ] = False,
    timeline: Annotated[
        bool,
        typer.Option("--timeline", help="Split each video into labelled segments, and plot them."),
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The directory for the timelines' files.  [default: timelines]"
        ),
    ] = None,
    window: Annotated[
        float | None,
        typer.Option(
            min=1, max=30, help="The duration of a timeline's windows, in seconds.  [default: 2]"
        ),
    ] = None,
    appearance_model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The value that was passed to `actlets fit`.")
    ] = None,
    workers: WorkersOption = None,
) -> None:
    """Label videos with a model. Scores are probabilities.

    A video that has no motion, or is too short, gets no label.

    \b
    Examples:
      actlets predict my.model clip.mp4 other.mov
      actlets predict my.model long.mp4 --timeline --out timelines
    """
    from actlets_common.video.source import VIDEO_SUFFIXES
    from actlets_recognition.classification.model import load_model
    from actlets_recognition.discovery import expand_clip_paths
    from actlets_training.archive import detect_archive_type

    if model.suffix.lower() in VIDEO_SUFFIXES and not (
        model.is_file() and detect_archive_type(model)
    ):
        raise ActletsError(
            f"{model}: is a video, but the first argument must be a model: "
            "actlets predict my.model clip.mp4"
        )
    if not timeline and (out or window):
        raise ActletsError("--out and --window require --timeline.")
    loaded_model = load_model(model, appearance_model=appearance_model)
    video_paths = expand_clip_paths(videos)
    if timeline:
        errors = _write_timelines(
            loaded_model, video_paths, out or Path("timelines"), window, as_json
        )
    else:
        errors = _print_labels(loaded_model, video_paths, workers, as_json)
    for error in errors:
        logger.error("%s", error)
    if errors:
        raise typer.Exit(1)


def _print_labels(
    model: Model, video_paths: list[Path], worker_count: int | None, as_json: bool
) -> list[ActletsError]:
    """Print the prediction for each readable video, and return the errors of the other videos."""
    from actlets_common.parallel.factory import open_executor
    from actlets_recognition.classification.classifier import serialize_prediction

    with open_executor(worker_count) as executor:
        results = model.classifier.predict(video_paths, executor)
    for path in video_paths:
        if isinstance(result := results[path], ActletsError):
            continue
        if as_json:
            print(json.dumps(serialize_prediction(path, result)))
        else:
            score = None if result.label is None else result.scores[result.label]
            description = _format_result(result.label, score, result.status)
            print(f"{escape_controls(str(path))}: {description}")
    return [result for result in results.values() if isinstance(result, ActletsError)]


def _write_timelines(
    model: Model,
    video_paths: list[Path],
    output_directory: Path,
    window_seconds: float | None,
    as_json: bool,
) -> list[ActletsError]:
    """Write and print the timeline of each readable video, and return the other videos' errors."""
    from actlets_common.io.outputs import prepare_output_directory
    from actlets_recognition.inference import timeline_files, timelines

    prepare_output_directory(output_directory, "predict")
    errors = []
    for path in dict.fromkeys(video_paths):
        try:
            timeline = timelines.timeline(
                model, path, window=window_seconds or timelines.DEFAULT_WINDOW_SECONDS
            )
        except ActletsError as error:
            errors.append(error)
            continue
        output_paths = timeline_files.write_timeline(
            timeline, timeline_files.choose_output_stem(output_directory, timeline)
        )
        if as_json:
            print(json.dumps(timeline_files.serialize_timeline(timeline)))
        else:
            print(escape_controls(str(path)))
            for segment in timeline.segments:
                description = _format_result(segment.label, segment.score, segment.status)
                print(f"{segment.start:9.1f} to {segment.end:7.1f} s  {description}")
        logger.info("Wrote %s", ", ".join(map(str, output_paths)))
    return errors


def _format_result(label: str | None, score: float | None, status: Status) -> str:
    from actlets_recognition.features.status import format_status

    if label is None:
        return f"no label ({format_status(status)})"
    return f"{escape_controls(label)} ({score:.0%})"
