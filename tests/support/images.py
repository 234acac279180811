"""Small synthetic still images, in many formats."""

import cv2
import numpy as np
from PIL import ExifTags, Image

# For each EXIF orientation, the operation that converts the upright image to the stored one.
_STORAGE_TRANSPOSES = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def make_still_image(seed=0, size=(96, 64)):
    """Create a smooth random RGB image of `size` (width, height) that includes pure white."""
    colours = np.random.default_rng(seed).integers(0, 256, (4, 6, 3), np.uint8)
    colours[0, 0] = 255
    return Image.fromarray(cv2.resize(colours, size, interpolation=cv2.INTER_LINEAR))


def write_oriented_image(path, image, orientation):
    """Write a file that displays as `image`, and is stored with an EXIF `orientation` of 2 to 8."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    image.transpose(_STORAGE_TRANSPOSES[orientation]).save(path, exif=exif.tobytes())
    return path


def write_16_bit_image(path, image):
    """Write the RGB or grey `image` with 16 bits per sample."""
    samples = np.asarray(image).astype(np.uint16) * 257
    cv2.imwrite(path, samples[..., ::-1] if samples.ndim == 3 else samples)
    return path


def compute_mean_error(actual, expected):
    """Compute the mean absolute difference of two images of the same shape, in grey levels."""
    actual, expected = np.asarray(actual, float), np.asarray(expected, float)
    assert actual.shape == expected.shape
    return np.abs(actual - expected).mean()
