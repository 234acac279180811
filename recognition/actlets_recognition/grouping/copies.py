"""Detection of clips that contain the same frames, after re-encoding, resizing or trimming.

Clips from a fixed camera have nearly equal frames, so the comparison uses temporal differences.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import fft

from ..features.channels import Arrays
from .signature import THUMBNAIL_SIZE

# Smoothing and the lag, in frames, tolerate the timing jitter of a changed frame rate.
_SMOOTHING_FRAME_COUNT, _DIFFERENCE_LAG = 3, 4
_COARSE_SIZE = 8
_MIN_OVERLAP_FRAME_COUNT, _MIN_OVERLAP_FRACTION = 10, 0.5
_MIN_COARSE_CORRELATION = 0.85
# Different people who perform one action in front of one camera reach 0.90.
_MIN_MOTION_CORRELATION = 0.92
_MIN_TEXTURE_CORRELATION = 0.5
# Added to each frame's energy, in squared grey levels, so that static frames correlate at 0.
_NOISE_ENERGY = 0.1


@dataclass(frozen=True)
class CopyMatch:
    """Two clips that have frames in common."""

    first_index: int
    second_index: int
    # Correlation of the temporal differences, over the common frames.
    correlation: float = 1.0
    # The common frames as a fraction of the shorter clip.
    overlap_fraction: float = 1.0
    is_mirrored: bool = False
    # The number of common frames. 0 for identical files, which are not compared by frame.
    overlap_frame_count: int = 0


def find_copies(signatures: Sequence[Arrays], candidates: np.ndarray) -> Iterator[CopyMatch]:
    """Yield a match for each of the (candidates, 2) pairs of clip indices that is a copy."""
    coarse_motions = [_compute_coarse_motion(signature["thumbnails"]) for signature in signatures]
    for first_index, second_index in candidates.tolist():
        alignments = _find_alignments(coarse_motions[first_index], coarse_motions[second_index])
        for offset, is_mirrored in alignments:
            first_clip = signatures[first_index]["thumbnails"]
            second_clip = signatures[second_index]["thumbnails"]
            min_frame_count = min(len(first_clip), len(second_clip))
            first_clip, second_clip = first_clip[max(offset, 0) :], second_clip[max(-offset, 0) :]
            overlap_frame_count = min(len(first_clip), len(second_clip))
            first_clip = first_clip[:overlap_frame_count]
            second_clip = second_clip[:overlap_frame_count, :, :: -1 if is_mirrored else 1]
            correlation = _correlate_arrays(
                compute_temporal_differences(first_clip), compute_temporal_differences(second_clip)
            )
            if correlation >= _MIN_MOTION_CORRELATION and _has_same_texture(
                first_clip, second_clip
            ):
                overlap_fraction = overlap_frame_count / min_frame_count
                yield CopyMatch(
                    first_index,
                    second_index,
                    correlation,
                    overlap_fraction,
                    is_mirrored,
                    overlap_frame_count,
                )
                break


def compute_temporal_differences(thumbnails: np.ndarray) -> np.ndarray:
    """Compute zero-mean temporal differences of (T, H, W) images, as (max(T - 6, 0), H, W)."""
    span_frame_count = _SMOOTHING_FRAME_COUNT - 1 + _DIFFERENCE_LAG
    difference_count = max(len(thumbnails) - span_frame_count, 0)
    differences = np.zeros((difference_count, *thumbnails.shape[1:]), np.float32)
    for start in range(_SMOOTHING_FRAME_COUNT):
        differences += thumbnails[start + _DIFFERENCE_LAG :][:difference_count]
        differences -= thumbnails[start:][:difference_count]
    differences /= _SMOOTHING_FRAME_COUNT
    return differences - differences.mean(axis=(1, 2), keepdims=True)


def _compute_coarse_motion(thumbnails: np.ndarray) -> np.ndarray:
    """Return (T, 8, 8) differences, in half precision because all clips' are kept in memory."""
    rows = thumbnails.reshape(-1, THUMBNAIL_SIZE).astype(np.float32)
    image_size = (_COARSE_SIZE, len(thumbnails) * _COARSE_SIZE)
    images = cv2.resize(rows, image_size, interpolation=cv2.INTER_AREA)
    images = images.reshape(-1, _COARSE_SIZE, _COARSE_SIZE)
    return compute_temporal_differences(images).astype(np.float16)


def _find_alignments(first_clip: np.ndarray, second_clip: np.ndarray) -> Iterator[tuple[int, bool]]:
    """Yield (offset, is_mirrored) where `second_clip[t]` matches `first_clip[t + offset]`."""
    min_frame_count = min(len(first_clip), len(second_clip))
    if not min_frame_count:
        return
    min_overlap_frame_count = max(
        _MIN_OVERLAP_FRAME_COUNT, int(_MIN_OVERLAP_FRACTION * min_frame_count)
    )
    min_overlap_frame_count = min(min_overlap_frame_count, min_frame_count)
    offsets = np.arange(
        min_overlap_frame_count - len(second_clip), len(first_clip) - min_overlap_frame_count + 1
    )
    first_clip, second_clip = first_clip.astype(np.float32), second_clip.astype(np.float32)
    norms = np.sqrt(
        _sum_energies(first_clip, offsets, len(second_clip))
        * _sum_energies(second_clip, -offsets, len(first_clip))
    )
    fft_length = fft.next_fast_len(
        len(first_clip) + len(second_clip) - min_overlap_frame_count, real=True
    )
    first_spectrum = fft.rfft(first_clip, fft_length, axis=0)
    second_spectrum = fft.rfft(second_clip, fft_length, axis=0).conj()
    for is_mirrored in (False, True):
        spectrum = second_spectrum[..., ::-1] if is_mirrored else second_spectrum
        products = fft.irfft(np.einsum("tyx,tyx->t", first_spectrum, spectrum), fft_length)
        correlations = products[offsets] / norms
        if correlations.max() >= _MIN_COARSE_CORRELATION:
            yield int(offsets[correlations.argmax()]), is_mirrored


def _sum_energies(motion: np.ndarray, starts: np.ndarray, frame_count: int) -> np.ndarray:
    """Sum the energy of the `frame_count` frames from each of `starts`, within `motion`."""
    energies = np.einsum("tyx,tyx->t", motion, motion) + _NOISE_ENERGY
    cumulative_energies = np.concatenate([[0], np.cumsum(energies, dtype=float)])
    start_sums, stop_sums = cumulative_energies.take([starts, starts + frame_count], mode="clip")
    return stop_sums - start_sums


def _has_same_texture(first_clip: np.ndarray, second_clip: np.ndarray) -> bool:
    """Return False for one motion in two scenes, such as two renderings of a motion capture."""
    high_pass_images = []
    for thumbnails in (first_clip, second_clip):
        image = thumbnails.mean(axis=0, dtype=np.float32)
        # Saturation gives a faint background the same weight as a high-contrast person.
        high_pass_images.append(np.tanh((image - cv2.medianBlur(image, 3)) / 2))
    return _correlate_arrays(*high_pass_images) >= _MIN_TEXTURE_CORRELATION


def _correlate_arrays(a: np.ndarray, b: np.ndarray) -> float:
    norm = np.linalg.norm(a) * np.linalg.norm(b)
    return float(np.vdot(a, b) / norm) if norm else 0.0
