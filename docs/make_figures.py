"""Generates the manual's images, and the config reference from the schema.

python docs/make_figures.py [config | draw_characters | draw_tracks | draw_recognition]
"""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import actlets
import actlets_assets
from actlets_common.video.source import Video
from actlets_common.video.writer import open_video_writer
from actlets_render.config.introspection import describe_allowed_values
from actlets_render.config.schema import CameraConfig, LightingConfig, Override, RenderConfig
from actlets_render.dataset.overlay import iter_overlay_frames
from actlets_render.dataset.reader import Dataset
from actlets_render.pipeline.job import render_dataset

DOCS_DIRECTORY = Path(__file__).parent
GENERATED_MARKER = "<!-- What follows is made by docs/make_figures.py. -->\n"
CONFIG_SECTIONS = {
    "": RenderConfig,
    "camera.": CameraConfig,
    "lighting.": LightingConfig,
    "overrides.NAME.": Override,
}


def build_config_reference() -> str:
    rows = ["| Key | Default | Allowed values | Meaning |", "|---|---|---|---|"]
    for prefix, section in CONFIG_SECTIONS.items():
        defaults = section()
        for name, field in section.model_fields.items():
            if not field.description:
                continue
            value = getattr(defaults, name)
            is_fixed_range = isinstance(value, tuple) and value[0] == value[1]
            default_text = json.dumps(value[0] if is_fixed_range else value).replace('"', "")
            default_cell = (
                "all bundled" if name in ("characters", "backgrounds") else f"`{default_text}`"
            )
            allowed_values = describe_allowed_values(f"{prefix}{name}".split("."))
            description = field.description
            if is_fixed_range or name == "distance":
                description += " May be a range."
            rows.append(f"| `{prefix}{name}` | {default_cell} | {allowed_values} | {description} |")
    return "\n".join(rows) + "\n"


def render_example(working_directory: str, **settings: object) -> Dataset:
    render_dataset(RenderConfig.model_validate({"out": working_directory, **settings}))
    return Dataset.open(Path(working_directory))


def draw_characters(working_directory: str) -> None:
    dataset = render_example(
        working_directory,
        select="*walk_1",
        sampling="all",
        backgrounds="sunset",
        views="20",
        resolution=[256, 640],
        max_seconds=0.04,
        fps=50,
        camera={"distance": 5.2, "focal_length": 80},
    )
    frames = {
        clip.character: next(dataset.video(clip).frames(colour=True)) for clip in dataset.clips
    }
    names = list(actlets_assets.list_characters())
    interleaved_names = [name for pair in zip(names[5:], names[:5], strict=True) for name in pair]
    image = np.hstack([frames[name] for name in interleaved_names])
    resized_image = cv2.resize(image, None, fx=0.625, fy=0.625, interpolation=cv2.INTER_AREA)
    Image.fromarray(resized_image).save(DOCS_DIRECTORY / "images" / "characters.jpg", quality=88)


def draw_tracks(working_directory: str) -> None:
    dataset = render_example(
        working_directory, select=["*walk_2", "*kick_1", "*jacks_2"], seed=2, max_seconds=2.4
    )
    frame_iterators = [iter_overlay_frames(dataset, clip) for clip in dataset.clips]
    first_frame, *other_frames = (
        Image.fromarray(np.hstack(row)) for row in zip(*frame_iterators, strict=True)
    )
    first_frame.save(
        DOCS_DIRECTORY / "images" / "tracks.webp",
        save_all=True,
        append_images=other_frames,
        duration=40,
        quality=55,
    )


def draw_recognition(working_directory: str) -> None:
    """Fit a model on three takes of each action, and label the concatenated fourth takes."""
    actions = ["walk", "jacks", "kick", "wave"]
    select_patterns = [f"*_{action}_*" for action in actions]
    dataset = render_example(
        f"{working_directory}/dataset", select=select_patterns, views=["45"], max_seconds=3
    )
    video_paths = {clip.motion: dataset.get_display_path(clip, ".mp4") for clip in dataset.clips}
    for action in actions:
        Path(working_directory, "clips", action).mkdir(parents=True)
        for take_number in (1, 2, 3):
            shutil.copy(
                video_paths[f"synthetic_{action}_{take_number}"],
                Path(working_directory, "clips", action),
            )
    test_video_paths = [video_paths[f"synthetic_{action}_4"] for action in actions]

    concatenated_path = Path(working_directory, "long.mp4")
    with open_video_writer(concatenated_path, 25, crf=18) as write_frame:
        for video_path in test_video_paths:
            for frame in Video(video_path).frames(colour=True):
                write_frame(frame)
    timeline = actlets.timeline(
        actlets.fit(Path(working_directory, "clips")).model, concatenated_path
    )
    *_, image_path = actlets.write_timeline(timeline, Path(working_directory, "long"))
    Image.open(image_path).convert("RGB").save(
        DOCS_DIRECTORY / "images" / "timeline.webp", quality=85
    )

    overlay_paths = (
        actlets.detect(video_path, Path(working_directory, "detections")).overlay
        for video_path in test_video_paths[:2]
    )
    sample_frames = [
        list(Video(overlay_path).frames(height=360, colour=True))[32]
        for overlay_path in overlay_paths
    ]
    Image.fromarray(np.hstack(sample_frames)).save(
        DOCS_DIRECTORY / "images" / "detections.jpg", quality=85
    )


def main() -> None:
    figure_functions = {
        function.__name__: function for function in (draw_characters, draw_tracks, draw_recognition)
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("targets", nargs="*", choices=["config", *figure_functions])
    targets = parser.parse_args().targets
    page_path = DOCS_DIRECTORY / "config.md"
    introduction = page_path.read_text(encoding="utf-8").partition(GENERATED_MARKER)[0]
    page_text = f"{introduction}{GENERATED_MARKER}\n{build_config_reference()}"
    page_path.write_text(page_text, encoding="utf-8")
    for name, draw_figure in figure_functions.items():
        if name in targets or not targets:
            with tempfile.TemporaryDirectory() as temporary_directory:
                draw_figure(temporary_directory)


if __name__ == "__main__":
    main()
