"""Drawing a clip's tracks over its frames."""

from collections.abc import Iterator

import cv2
import numpy as np

from mocap_synth.annotation.tracks import Tracks
from mocap_synth.character.joints import BONES

from .reader import Dataset
from .records import Clip

SKELETON_JOINTS = tuple(dict.fromkeys(name for bone in BONES for name in bone))
TRAIL_JOINTS = tuple(
    name for name in SKELETON_JOINTS if name.endswith(("head", "wrist", "elbow", "knee", "ankle"))
)
TRAIL_FRAME_COUNT = 15
SIDE_COLOURS = {"left": (255, 150, 0), "right": (0, 200, 255)}  # RGB
CENTRE_COLOUR = (255, 255, 255)
_SUBPIXEL_BITS = 4


def iter_overlay_frames(dataset: Dataset, clip: Clip, zoom: float = 1) -> Iterator[np.ndarray]:
    """Yield (H, W, 3) uint8 RGB frames, scaled by `zoom`, with the skeleton and joint trails."""
    tracks = dataset.tracks(clip)
    for frame_index, frame in enumerate(dataset.video(clip).frames(colour=True)):
        image = cv2.resize(frame, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        draw_tracks(image, tracks, frame_index, zoom)
        yield image


def draw_tracks(image: np.ndarray, tracks: Tracks, frame_index: int, zoom: float) -> None:
    """Draw on `image`, an (H, W, 3) uint8 RGB frame that has been scaled by `zoom`.

    Left joints are orange and right joints are blue. An occluded joint is an unfilled circle.
    """
    first_index = max(0, frame_index - TRAIL_FRAME_COUNT)
    positions = tracks.joints_2d[first_index : frame_index + 1].clip(-1e4, 1e4)
    points = np.round(((positions + 0.5) * zoom - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
    trails = dict(zip(tracks.joint_names.tolist(), points.swapaxes(0, 1), strict=True))
    is_visible = dict(zip(trails, tracks.visible[frame_index], strict=True))

    def draw_polyline(vertices: np.ndarray, colour: tuple[int, int, int]) -> None:
        cv2.polylines(image, [vertices.copy()], False, colour, 1, cv2.LINE_AA, _SUBPIXEL_BITS)

    for start, end in BONES:
        draw_polyline(np.array([trails[start][-1], trails[end][-1]]), CENTRE_COLOUR)
    radius = round(1.8 * zoom * 2**_SUBPIXEL_BITS)
    for name in SKELETON_JOINTS:
        colour = SIDE_COLOURS.get(name.partition("_")[0], CENTRE_COLOUR)
        if name in TRAIL_JOINTS:
            draw_polyline(trails[name], colour)
        centre = trails[name][-1].tolist()
        thickness = cv2.FILLED if is_visible[name] else 1
        cv2.circle(image, centre, radius, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)
