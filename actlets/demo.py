"""An end-to-end run on the starter motions: render, train, and classify test clips."""

from dataclasses import dataclass
from pathlib import Path

from actlets_common.errors import ActletsError
from actlets_common.html import write_page
from actlets_common.io.atomic import write_atomically
from actlets_common.io.outputs import prepare_output_directory
from actlets_common.logging import get_logger
from actlets_common.video.writer import open_video_writer
from actlets_recognition.classification.estimators import ActletClassifier
from actlets_render.config.schema import RenderConfig
from actlets_render.dataset.overlay import iter_overlay_frames
from actlets_render.dataset.reader import Dataset
from actlets_render.dataset.records import Clip
from actlets_render.pipeline.job import render_dataset
from actlets_render.viewer.page import view_dataset
from actlets_training.train import train_bank

logger = get_logger(__name__)

_TRAIN_PATTERN, _TEST_PATTERN = "*_[123]", "*_4"


@dataclass(frozen=True)
class _ClipResult:
    clip: Clip
    expected_label: str
    predicted_label: str


def run_demo(out: str | Path, *, workers: int | None = None, blender: str | None = None) -> Path:
    """Run the demo in the directory `out`, and return the path of its HTML page."""
    output_directory = Path(out)
    prepare_output_directory(output_directory, "demo")
    logger.info("1/3 Rendering the starter motions: three takes per action to train, one to test.")
    train_dataset = _render_takes(output_directory / "training", _TRAIN_PATTERN, workers, blender)
    test_dataset = _render_takes(output_directory / "held_out", _TEST_PATTERN, workers, blender)
    logger.info("2/3 Training actlets. Warnings about the dataset's size are expected.")
    bank_path = output_directory / "demo.bank"
    training_result = train_bank(
        train_dataset.directory, bank_path, recipe="paper", workers=workers
    )
    logger.info("3/3 Classifying the test clips.")
    results = _classify_clips(train_dataset, test_dataset, bank_path, workers)

    for clip in test_dataset.clips:
        _write_overlay_video(test_dataset, clip, output_directory / "videos" / f"{clip.id}.mp4")
    correct_count = sum(result.predicted_label == result.expected_label for result in results)
    logger.info("%d of %d test clips were labelled correctly.", correct_count, len(results))
    viewer_path = view_dataset(train_dataset.directory).page
    write_page(
        output_directory / "index.html",
        "actlets",
        "demo.html",
        results=results,
        correct_count=correct_count,
        actions=sorted({result.expected_label for result in results}),
        train_clip_count=len(train_dataset.clips),
        provenance=training_result.bank.provenance,
        actlet_count=len(training_result.bank.actlets),
        report_path=training_result.report.name,
        viewer_path=viewer_path.relative_to(output_directory.resolve()).as_posix(),
    )
    return output_directory / "index.html"


def _render_takes(
    output_directory: Path,
    motion_pattern: str,
    worker_count: int | None,
    blender_executable: str | None,
) -> Dataset:
    config = RenderConfig(
        out=str(output_directory),
        select=[motion_pattern],
        sampling="views",
        views=["front", "left"],
        max_seconds=2,
    )
    if failures := render_dataset(
        config, workers=worker_count, blender=blender_executable
    ).failures:
        raise ActletsError(f"{output_directory}: could not render the clips {', '.join(failures)}")
    return Dataset.open(output_directory)


def _get_action(clip: Clip) -> str:
    return clip.motion.split("_")[1]


def _list_video_paths(dataset: Dataset) -> list[Path]:
    return [dataset.get_display_path(clip, ".mp4") for clip in dataset.clips]


def _classify_clips(
    train_dataset: Dataset, test_dataset: Dataset, bank_path: Path, worker_count: int | None
) -> list[_ClipResult]:
    classifier = ActletClassifier(
        bank=bank_path, channels=["actlet"], n_jobs=worker_count or -1, cache=False
    )
    classifier.fit(_list_video_paths(train_dataset), list(map(_get_action, train_dataset.clips)))
    predicted_labels = classifier.predict(_list_video_paths(test_dataset)).tolist()
    return [
        _ClipResult(clip, _get_action(clip), label)
        for clip, label in zip(test_dataset.clips, predicted_labels, strict=True)
    ]


def _write_overlay_video(dataset: Dataset, clip: Clip, output_path: Path) -> None:
    with (
        write_atomically(output_path) as temporary_path,
        open_video_writer(temporary_path, clip.fps, crf=23) as write_frame,
    ):
        for frame in iter_overlay_frames(dataset, clip, zoom=1.5):
            write_frame(frame)
