"""Conversion of photo and video backgrounds to image files that Blender loads correctly."""

from collections.abc import Callable
from itertools import islice
from pathlib import Path

from actlets_common.errors import ActletsError
from mocap_synth.spec import ClipSpec

MAX_VIDEO_SECONDS = 30  # longer clips play this segment forwards and backwards
_MAX_VIDEO_HEIGHT = 1440
_HDR_SUFFIXES = {".exr", ".hdr"}
_TIFF_SUFFIXES = {".tif", ".tiff"}


def convert_background(spec: ClipSpec, create_directory: Callable[[], Path]) -> str | ActletsError:
    """Return the image or frame directory that Blender is to load as the background of `spec`.

    An error is returned instead of raised, so that the caller can cache it like a path.
    """
    source_path = Path(spec.background.path)
    if source_path.suffix.lower() in _HDR_SUFFIXES:
        return str(source_path)
    try:
        image_path = _convert_image(source_path, create_directory)
        return str(image_path or _extract_frames(source_path, spec, create_directory()))
    except ActletsError as error:
        return error


def _convert_image(source_path: Path, create_directory: Callable[[], Path]) -> Path | None:
    """Save a still image as an upright sRGB BMP file. Return None if `source_path` is a video."""
    from PIL import Image

    from actlets_common.io import images
    from actlets_common.video.source import VIDEO_SUFFIXES

    suffix = source_path.suffix.lower()
    if source_path.is_dir() or (suffix in VIDEO_SUFFIXES and suffix != ".gif"):
        return None
    try:
        if images.is_animated_gif(source_path):
            return None
        if images.has_float_samples(source_path):
            return source_path
        pixels = images.read_image(source_path, colour=True)
    except images.ImageFormatError:
        if suffix in _TIFF_SUFFIXES:  # Pillow does not identify floating-point RGB.
            return source_path
        if suffix in images.IMAGE_SUFFIXES:
            raise
        return None
    output_path = create_directory() / f"{source_path.stem}.bmp"
    Image.fromarray(pixels).save(output_path)
    return output_path


def _extract_frames(source_path: Path, spec: ClipSpec, output_directory: Path) -> Path:
    import cv2

    from actlets_common.video.source import Video

    height = min(spec.height * 3 // 2, _MAX_VIDEO_HEIGHT)
    video = Video(source_path, min_frame_count=1)
    frames = video.frames(height=height, fps=spec.fps, colour=True)
    for frame_number, frame in enumerate(islice(frames, round(MAX_VIDEO_SECONDS * spec.fps)), 1):
        output_path = output_directory / f"{frame_number:06}.jpg"
        output_path.write_bytes(cv2.imencode(".jpg", frame[..., ::-1])[1].data)
    return output_directory
