"""The viewer's files for one clip (video, thumbnail and tracks), and the clip's statistics."""

import base64
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from actlets_common.io.atomic import write_bytes, write_text
from mocap_synth.annotation.tracks import Tracks

from ..dataset.clip_files import read_frames
from ..dataset.overlay import SKELETON_JOINTS
from ..dataset.reader import Dataset
from ..dataset.records import Clip
from ..dataset.tracks import read_validated_tracks

ASSET_SUFFIXES = (".mp4", ".jpg", ".js")
ANGLE_BIN_DEGREES = 45
_MAX_THUMBNAIL_SIDE_PIXELS = 200


def write_clip_assets(dataset: Dataset, clip: Clip, base_path: Path) -> dict[str, Any]:
    """Write `base_path` with every suffix of ASSET_SUFFIXES, and return the clip's statistics."""
    for suffix in (".mp4", ".npz"):
        dataset.verify_checksum(clip, suffix)
    tracks = read_validated_tracks(dataset, clip, optional=False)
    _write_thumbnail(read_frames(dataset, clip, range(1))[0], base_path.with_suffix(".jpg"))
    _link_or_copy_video(dataset, clip, base_path.with_suffix(".mp4"))
    payload = {
        "jointNames": tracks.joint_names.tolist(),
        "positions": base64.b64encode(tracks.joints_2d.astype("<f4").tobytes()).decode(),
        "visibility": base64.b64encode(tracks.visible.astype(bool).tobytes()).decode(),
        "record": clip.model_dump(mode="json"),
    }
    # JSONP, because a file:// page can load a script but cannot call fetch().
    script = f'receiveTracks("{base_path.name}", {json.dumps(payload)});\n'
    write_text(base_path.with_suffix(".js"), script)
    return _compute_statistics(tracks)


def _write_thumbnail(frame: np.ndarray, output_path: Path) -> None:
    scale = min(1, _MAX_THUMBNAIL_SIDE_PIXELS / max(frame.shape))
    thumbnail_size = [max(1, round(scale * side)) for side in frame.shape[1::-1]]
    thumbnail = cv2.resize(frame, thumbnail_size, interpolation=cv2.INTER_AREA)
    _, jpeg = cv2.imencode(".jpg", thumbnail[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 80])
    write_bytes(output_path, jpeg.tobytes())


def _link_or_copy_video(dataset: Dataset, clip: Clip, output_path: Path) -> None:
    """Try a hard link, which uses no disk space and survives a move, then a symlink, then copy."""
    output_path.unlink(missing_ok=True)
    if source_path := dataset.file(clip, ".mp4"):
        for create_link in (output_path.hardlink_to, output_path.symlink_to):
            with suppress(OSError):
                create_link(source_path.resolve())
                return
    write_bytes(output_path, dataset.read(clip, ".mp4"))


def _compute_statistics(tracks: Tracks) -> dict[str, Any]:
    """Count the frames per visible joint and per view angle, and compute the median height."""
    visible_counts = dict(
        zip(tracks.joint_names.tolist(), np.count_nonzero(tracks.visible, axis=0), strict=True)
    )
    bin_count = 360 // ANGLE_BIN_DEGREES
    bin_indices = np.rint(tracks.view_angle / ANGLE_BIN_DEGREES) % bin_count
    return {
        "visibleCounts": [int(visible_counts.get(name, 0)) for name in SKELETON_JOINTS],
        "angleCounts": np.bincount(bin_indices.astype(int), minlength=bin_count).tolist(),
        "medianHeight": round(float(np.median(tracks.height_px))),
    }
