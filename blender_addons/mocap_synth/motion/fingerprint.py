"""A fingerprint of a motion's values, which recognizes a copy in any text formatting."""

import hashlib
from pathlib import Path

from .readers.bvh import sample_bvh_frames

_SAMPLE_FRAME_COUNT = 32
_DECIMAL_COUNTS = range(1, 6)
_DIGEST_DIGIT_COUNT = 12
_SEPARATOR = "-"


def compute_fingerprint(path: Path) -> str:
    """Hash the frame count and evenly spaced frames of a BVH file, or raise MotionError.

    There is one digest for each number of decimals, so a copy that was saved with fewer decimals
    shares a digest with its original. The result is part of the dataset format.
    """
    values, frame_count = sample_bvh_frames(path, _SAMPLE_FRAME_COUNT)
    flat_values = tuple(values.ravel().tolist())
    digests = []
    for decimal_count in _DECIMAL_COUNTS:
        zero_text = f"{0:.{decimal_count}f} "
        text = (f"%.{decimal_count}f " * len(flat_values) % flat_values).replace(
            f"-{zero_text}", zero_text
        )
        digests.append(hashlib.sha256(f"{frame_count} {text}".encode()).hexdigest())
    return _SEPARATOR.join(digest[:_DIGEST_DIGIT_COUNT] for digest in digests)


def split_fingerprint(fingerprint: str) -> list[str]:
    """Return the digests of `fingerprint`. Two files that share any digest are copies."""
    return fingerprint.split(_SEPARATOR) if fingerprint else []
