"""Decode options and the error type, shared by the file reader and the directory reader."""

from dataclasses import dataclass
from pathlib import Path

from ..errors import ActletsError

MAX_ASPECT_RATIO = 16
SPARSE_FRAME_INTERVAL = 25


class VideoError(ActletsError):
    """A video is unreadable, corrupt or outside the supported limits."""


@dataclass(frozen=True)
class DecodeOptions:
    """The parameters of one decoding pass, and the list that collects its warnings."""

    path: Path
    source_fps: float | None
    warnings: list[str]
    height: int | None
    fps: float | None = None
    colour: bool = False
    # Decode about one frame in SPARSE_FRAME_INTERVAL, without valid timestamps.
    sparse: bool = False
    # The aspect ratio of the region that remains after cropping, divided by that of the frame.
    crop_aspect_factor: float = 1.0

    def create_error(self, cause: str) -> VideoError:
        """Create an error whose message starts with `path`."""
        return VideoError(f"{self.path}: {cause}")

    def add_warning(self, cause: str) -> None:
        """Append a message that starts with `path` to `warnings`, unless it is a duplicate."""
        if (message := f"{self.path}: {cause}") not in self.warnings:
            self.warnings.append(message)

    def compute_output_size(self, display_size: tuple[float, ...]) -> tuple[int, int]:
        """Scale `display_size` to `height`. Both sizes are (width, height) in square pixels."""
        display_width, display_height = display_size
        aspect_ratio = display_width / display_height
        if self.sparse:  # The bars are not known yet, so the limit applies only to the output size.
            max_aspect_ratio = MAX_ASPECT_RATIO if self.height else aspect_ratio
            height = self.height or round(display_height)
            return max(1, round(height * min(aspect_ratio, max_aspect_ratio))), height
        if not 1 / MAX_ASPECT_RATIO <= aspect_ratio * self.crop_aspect_factor <= MAX_ASPECT_RATIO:
            raise self.create_error(
                f"the aspect ratio must be between 1:{MAX_ASPECT_RATIO} and {MAX_ASPECT_RATIO}:1, "
                f"got {display_width:g}x{display_height:g}"
            )
        height = self.height or round(display_height)
        return max(1, round(height * aspect_ratio)), height
