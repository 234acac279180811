"""Space-time interest points: multi-scale Harris3D with HOG/HOF, after Laptev's STIP 2.0."""

from .extract import extract_stips, extract_video_stips
from .points import DESCRIPTOR_DIMENSION, HOG_DIMENSION, Stips
from .text import write_stips

__all__ = [
    "DESCRIPTOR_DIMENSION",
    "HOG_DIMENSION",
    "Stips",
    "extract_stips",
    "extract_video_stips",
    "write_stips",
]
