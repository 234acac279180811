"""Reading a directory of images as a video."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from ..io.images import ImageError, read_image
from .conversion import scale_and_pad_image
from .frame_files import are_unrelated_stills, find_series, list_frame_files, select_frame_files
from .options import SPARSE_FRAME_INTERVAL, DecodeOptions, VideoError
from .timestamps import DEFAULT_FPS, TimedFrame

_MAX_NAMED_SERIES_COUNT = 10


def read_directory(options: DecodeOptions) -> Iterator[TimedFrame]:
    """Yield the images in `options.path`. Skip corrupt ones unless half or more are."""
    period_seconds = 1 / (options.source_fps or DEFAULT_FPS)
    paths = _list_validated_frame_files(options)
    first_image_size, corrupt_names = None, []
    for index, path in enumerate(paths[:: SPARSE_FRAME_INTERVAL if options.sparse else 1]):
        try:
            image = read_image(path, colour=options.colour)
        except ImageError as error:
            corrupt_names.append(path.name)
            if len(corrupt_names) >= len(paths) / 2:
                raise VideoError(str(error)) from error
            continue
        height, width = image.shape[:2]
        first_image_size = first_image_size or (width, height)
        load_image = partial(
            scale_and_pad_image,
            partial(_resize_image, image),
            *options.compute_output_size(first_image_size),
            width / height * first_image_size[1] / first_image_size[0],
        )
        yield TimedFrame(index * period_seconds, period_seconds, load_image)
    if corrupt_names:
        options.add_warning(
            f"{len(corrupt_names)} frame(s) are corrupt, such as {corrupt_names[0]}"
        )


def _list_validated_frame_files(options: DecodeOptions) -> list[Path]:
    """List the frames in `options.path`. Raise VideoError unless they form one sequence."""
    paths = list_frame_files(options.path)
    if not paths:
        raise options.create_error(
            "the directory contains no image files. Pass a video file or a directory of frames."
        )
    if len(paths_by_series := find_series(paths)) > 1:
        descriptions = [
            f"{name} ({len(series_paths)} files)" for name, series_paths in paths_by_series.items()
        ]
        descriptions[_MAX_NAMED_SERIES_COUNT:] = ["..."] * (
            len(paths_by_series) > _MAX_NAMED_SERIES_COUNT
        )
        raise options.create_error(
            f"contains {len(paths_by_series)} numbered series of images: "
            f"{', '.join(descriptions)}. Keep only the frames of one clip in each directory."
        )
    paths = select_frame_files(paths)
    if not options.sparse and are_unrelated_stills(paths):
        raise options.create_error(
            f"contains {len(paths)} unrelated still images, not the numbered frames of a video"
        )
    return paths


def _resize_image(image: np.ndarray, width: int, height: int) -> np.ndarray:
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
