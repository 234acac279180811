"""Streaming extraction of interest points and their descriptors."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from actlets_common.errors import ActletsError
from actlets_common.video.source import Video, VideoError

from . import flow
from .descriptors import DescriptorExtractor
from .harris import BATCH_FRAME_COUNT, BORDER_PIXELS, HarrisDetector, SpatialScale
from .points import DESCRIPTOR_DIMENSION, Stips

MAX_PIXEL_COUNT = 2560 * 1440

_LEVEL_COUNT = 3
_SPATIAL_VARIANCES = (4, 8)
# A detector's maximum delay is 16 frames, and its oldest flow starts 2 frames before the point.
_FRAME_SLOT_COUNT = BATCH_FRAME_COUNT + 18
# STIP skips the first 7 and last 12 frames, or 9 and 16 at tau2 = 4. These margins shrink so that
# together they cover at most this fraction of a clip.
_MAX_MARGIN_FRACTION = 0.25


class FrameSizeError(ActletsError):
    """A frame has more than MAX_PIXEL_COUNT pixels."""


def extract_stips(frames: Iterable[np.ndarray]) -> Stips:
    """Detect and describe the interest points in a stream of (height, width) uint8 frames.

    Apart from the points, memory use is independent of the frame count. A static clip, or one
    with fewer than 3 frames or a side under 11 pixels, has no points.
    """
    extractor = None
    for frame in frames:
        if frame.ndim != 2 or frame.dtype != np.uint8 or not frame.size:
            raise ValueError(
                "frames must be non-empty grey uint8 images, "
                f"got dtype={frame.dtype}, shape={frame.shape}"
            )
        extractor = extractor or _StipExtractor(*frame.shape)
        extractor.add_frame(frame)
    return (extractor or _StipExtractor(0, 0)).collect_points()


def extract_video_stips(video: str | Path | Video, *, height: int | None = None) -> Stips:
    """Extract the interest points of a video file or a directory of frames.

    `height`, in pixels, scales the frames and therefore the positions. Pass a `Video` to read its
    `warnings` afterwards.
    """
    video = video if isinstance(video, Video) else Video(Path(video))
    try:
        return extract_stips(video.frames(height=height))
    except FrameSizeError as error:
        raise VideoError(f"{video.path}: {error}") from error


def _compute_search_range(detector: HarrisDetector, frame_count: int) -> range:
    """Return the indices of the frames in which the points of `detector` are valid."""
    margins = (detector.temporal_radius, detector.delay)
    scale = min(1.0, _MAX_MARGIN_FRACTION * frame_count / sum(margins))
    start_margin, end_margin = (max(1, round(margin * scale)) for margin in margins)
    return range(start_margin, frame_count - end_margin)


class _FrameDetections(NamedTuple):
    """The points of one detector in frame `t`."""

    t: int
    level: int
    detector: HarrisDetector
    points: np.ndarray  # (N, 2): y and x, in pixels of the pyramid level
    descriptors: np.ndarray  # (N, 162)


class _StipExtractor:
    """Buffers a pyramid of recent frames, and runs every detector on it in batches."""

    def __init__(self, height: int, width: int) -> None:
        if height * width > MAX_PIXEL_COUNT:
            raise FrameSizeError(
                f"the frame size {width}x{height} exceeds the limit of 2560x1440 for interest "
                "points. Pass a smaller height, such as 240."
            )
        self._frame_shape = (height, width)
        self._frame_count = 0
        self._processed_frame_count = 0
        # Each level halves the previous one, rounding up.
        shapes = [
            (-(-height >> level), -(-width >> level))
            for level in range(_LEVEL_COUNT + flow.LEVEL_COUNT - 1)
        ]
        total_padding = 2 * flow.PADDING_PIXELS
        self._pyramid = [
            np.zeros(
                (_FRAME_SLOT_COUNT, row_count + total_padding, column_count + total_padding),
                np.uint8,
            )
            for row_count, column_count in shapes
        ]
        shapes = [shape for shape in shapes[:_LEVEL_COUNT] if min(shape) > 2 * BORDER_PIXELS]
        self._flow_grids = [flow.FlowGrid(self._pyramid[level:]) for level in range(len(shapes))]
        self._scales = [
            (level, SpatialScale(*shape, sigma2))
            for level, shape in enumerate(shapes)
            for sigma2 in _SPATIAL_VARIANCES
        ]
        self._descriptor_extractors = {
            detector: DescriptorExtractor(detector, self._flow_grids[level], *shapes[level])
            for level, scale in self._scales
            for detector in scale.detectors
        }
        sample_counts = (scale.ring_buffer[:, 0, 0].size for _, scale in self._scales)
        self._work_buffer = np.zeros(
            BATCH_FRAME_COUNT * 6 * max(sample_counts, default=0), np.float32
        )
        self._detections: list[_FrameDetections] = []

    def add_frame(self, frame: np.ndarray) -> None:
        """Append a (height, width) uint8 frame, first processing the buffered batch if full."""
        t = self._frame_count
        if frame.shape != self._frame_shape:
            raise ValueError(
                f"frame {t} has shape {frame.shape}, but frame 0 has shape {self._frame_shape}"
            )
        if t == self._processed_frame_count + BATCH_FRAME_COUNT:
            self._process_pending_frames()
        padding = flow.PADDING_PIXELS
        for level, ring_buffer in enumerate(self._pyramid):
            frame = cv2.pyrDown(frame) if level else frame
            slot = ring_buffer[t % _FRAME_SLOT_COUNT]
            cv2.copyMakeBorder(
                frame, padding, padding, padding, padding, cv2.BORDER_REFLECT_101, slot
            )
        for flow_grid in self._flow_grids:
            flow_grid.invalidate_frame(t)
        self._frame_count += 1

    def collect_points(self) -> Stips:
        """Flush the detectors after the last frame, and return all points."""
        self._process_pending_frames()
        for level, scale in self._scales:
            for detector in scale.detectors:
                stop = _compute_search_range(detector, self._frame_count).stop + detector.delay
                for start in range(self._frame_count, stop, BATCH_FRAME_COUNT):
                    steps = range(start, min(start + BATCH_FRAME_COUNT, stop))
                    self._run_detector(detector, level, steps)
        coordinate_batches = [np.empty((0, 5), np.int64)]
        descriptor_batches = [np.empty((0, DESCRIPTOR_DIMENSION), np.float32)]
        self._detections.sort(
            key=lambda batch: (batch.t, batch.level, batch.detector.sigma2, batch.detector.tau2)
        )
        for t, level, detector, points, descriptors in self._detections:
            if t in _compute_search_range(detector, self._frame_count):
                time_and_scales = [(t, detector.sigma2 * 4**level, detector.tau2)] * len(points)
                coordinate_batches.append(np.hstack((points * 2**level, time_and_scales)))
                descriptor_batches.append(descriptors)
        y, x, times, sigma2, tau2 = np.concatenate(coordinate_batches).T.astype(np.int32, order="C")
        shape = (self._frame_count, *self._frame_shape)
        return Stips(y, x, times, sigma2, tau2, np.concatenate(descriptor_batches), shape)

    def _process_pending_frames(self) -> None:
        steps = range(self._processed_frame_count, self._frame_count)
        interior = slice(flow.PADDING_PIXELS, -flow.PADDING_PIXELS)
        for level, scale in self._scales:
            for t in steps:
                scale.add_frame(t, self._pyramid[level][t % _FRAME_SLOT_COUNT, interior, interior])
            for detector in scale.detectors:
                self._run_detector(detector, level, steps)
        self._processed_frame_count = self._frame_count

    def _run_detector(self, detector: HarrisDetector, level: int, steps: range) -> None:
        # The start margin never shrinks as frames arrive, so earlier points can be dropped here.
        first_frame_index = _compute_search_range(detector, self._frame_count).start
        last_frame_index = self._frame_count - 1
        descriptor_extractor = self._descriptor_extractors[detector]
        for t, points in detector.detect_points(steps, last_frame_index, self._work_buffer):
            if len(points) and t >= first_frame_index:
                descriptors = descriptor_extractor.compute_descriptors(points, t, last_frame_index)
                self._detections.append(_FrameDetections(t, level, detector, points, descriptors))
