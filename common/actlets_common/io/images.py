"""Reading still images of any common format as upright 8-bit sRGB arrays."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..errors import ActletsError

# Pillow is imported on first use, because most commands read only videos.
if TYPE_CHECKING:
    from PIL import Image

IMAGE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".heic", ".heif", ".hif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".mpo"}
    | {".pbm", ".pgm", ".png", ".pnm", ".ppm", ".tga", ".tif", ".tiff", ".webp"}
)
_MAX_PIXEL_COUNT = 16384 * 8192
# Pillow selects a decoder by content. Some of its other decoders run external programs.
_FORMAT_NAMES = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000", "TGA")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_DECODE_ERRORS = (
    *(OSError, EOFError, SyntaxError, struct.error),
    *(ArithmeticError, LookupError, RuntimeError, TypeError, ValueError),
)
_GREY_MODES = ("1", "L", "LA", "I", "I;16", "I;16B", "I;16L", "F")
# BT.601 luma in fixed point, as (weights, rounding offset, shift). Stored models were fitted on
# grey frames with each format's own rounding.
_DEFAULT_LUMA_PARAMETERS = ((4899, 9617, 1868), 1 << 13, 14)
_LUMA_PARAMETERS_BY_FORMAT = {
    "PNG": ((9797, 19234, 3737), 0, 15),
    "WEBP": ((9798, 19235, 3735), 1 << 14, 15),
}


class ImageError(ActletsError):
    """An image is unreadable, corrupt or too large."""


class ImageFormatError(ImageError):
    """The content of a file is not in a supported image format."""


def read_image(path: Path, *, colour: bool) -> np.ndarray:
    """Read an image as a uint8 array: (H, W, 3) sRGB if `colour`, otherwise (H, W) grey.

    The EXIF orientation and the ICC profile are applied, and transparent pixels become black.
    """
    from PIL import ImageOps

    with _open_image(path) as source_image:
        icc_profile = _get_icc_profile(source_image)
        if not colour and not icc_profile:
            source_image.draft("L", None)  # Decodes only the luma plane of a JPEG.
        source_image.load()
        with suppress(*_DECODE_ERRORS):  # Invalid EXIF data does not affect the pixels.
            ImageOps.exif_transpose(source_image, in_place=True)
        image = _convert_to_srgb(source_image, icc_profile)
        if colour or image.mode == "L":
            return np.array(image.convert("RGB") if colour else image)
        weights, offset, shift = _LUMA_PARAMETERS_BY_FORMAT.get(
            source_image.format or "", _DEFAULT_LUMA_PARAMETERS
        )
        red, green, blue = (
            np.asarray(band) * np.uint32(weight)
            for band, weight in zip(image.split(), weights, strict=True)
        )
        return ((red + green + blue + offset) >> shift).astype(np.uint8)


def is_animated_gif(path: Path) -> bool:
    """Return whether `path` is a GIF with several frames. Raises ImageError like `read_image`."""
    with _open_image(path) as image:
        return image.format == "GIF" and getattr(image, "is_animated", False)


def has_float_samples(path: Path) -> bool:
    """Return whether the image has floating-point samples. Raises ImageError like `read_image`."""
    with _open_image(path) as image:
        return image.mode == "F"


@contextmanager
def _open_image(path: Path) -> Iterator[Image.Image]:
    """Open an image without decoding it, and convert errors within the block to ImageError."""
    from PIL import Image

    size_error = ImageError(f"{path}: the image is over the limit of 16384x8192 pixels")
    try:
        file = path.open("rb")
    except OSError as error:
        raise ImageError(f"{path}: cannot be read ({error.strerror})") from error
    # Pillow warns about invalid metadata, and about sizes that are within _MAX_PIXEL_COUNT.
    with file, warnings.catch_warnings(action="ignore"):
        try:
            is_heif = file.read(12)[8:] in _HEIF_BRANDS
            format_names = (*_FORMAT_NAMES, _register_heif_format()) if is_heif else _FORMAT_NAMES
            with Image.open(file, formats=format_names) as image:
                if image.width * image.height > _MAX_PIXEL_COUNT:
                    raise size_error
                yield image
        except Image.DecompressionBombError as error:
            raise size_error from error
        except Image.UnidentifiedImageError as error:
            raise ImageFormatError(f"{path}: not an image in a supported format") from error
        except _DECODE_ERRORS as error:
            raise ImageError(f"{path}: the image is truncated or corrupt ({error})") from error


@cache
def _register_heif_format() -> str:
    """Register the HEIF decoder, which is slow to import, and return its format name."""
    import pillow_heif

    pillow_heif.register_heif_opener()
    return "HEIF"


def _get_icc_profile(image: Image.Image) -> bytes | None:
    """Return the embedded ICC profile, or None if it is absent, invalid or sRGB."""
    if not (icc_profile := image.info.get("icc_profile")):
        return None
    from PIL import ImageCms

    with suppress(ImageCms.PyCMSError):
        if "srgb" not in ImageCms.getProfileDescription(io.BytesIO(icc_profile)).lower():
            return icc_profile
    return None


def _convert_to_srgb(image: Image.Image, icc_profile: bytes | None) -> Image.Image:
    """Convert `image`, in the colour space of `icc_profile`, to opaque sRGB in mode L or RGB."""
    from PIL import Image

    mode = "L" if image.mode in _GREY_MODES else "RGB"
    alpha = None
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16-bit samples at 255.
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    elif image.mode == "F":
        samples = np.nan_to_num(np.asarray(image)).clip(0, 1)
        image = Image.fromarray(np.rint(255 * samples ** (1 / 2.2)).astype(np.uint8))
    elif image.has_transparency_data:
        image = image.convert(f"{mode}A")
        alpha = image.getchannel("A")
    if icc_profile:
        from PIL import ImageCms

        # A profile that does not match the image's mode is ignored, as in browsers.
        with suppress(ImageCms.PyCMSError):
            source_image = image if image.mode == "CMYK" else image.convert(mode)
            srgb_profile = ImageCms.createProfile("sRGB")
            transform = ImageCms.buildTransform(
                io.BytesIO(icc_profile), srgb_profile, source_image.mode, "RGB"
            )
            image = transform.apply(source_image)
    if image.mode != mode:
        image = image.convert(mode)
    return Image.composite(image, Image.new(mode, image.size), alpha) if alpha else image
