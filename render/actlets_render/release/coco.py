"""COCO keypoint annotations, streamed one clip at a time. Every frame is a COCO image."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from actlets_common.io.atomic import write_atomically
from mocap_synth.annotation.tracks import Tracks
from mocap_synth.character.joints import COCO_NAMES

from ..dataset.clip_files import read_frame_size
from ..dataset.reader import Dataset
from ..dataset.records import ReleasedClip
from .about import About
from .silhouettes import Silhouettes, measure_silhouettes

# COCO's skeleton, as pairs of 1-based keypoint indices.
_SKELETON = (
    "16-14 14-12 17-15 15-13 12-13 6-12 7-13 6-7 6-8 7-9 8-10 9-11 2-3 1-2 1-3 2-4 3-5 4-6 5-7"
)
_PERSON_CATEGORY = {
    "id": 1,
    "name": "person",
    "supercategory": "person",
    "keypoints": COCO_NAMES,
    "skeleton": [[int(index) for index in pair.split("-")] for pair in _SKELETON.split()],
}
_VISIBLE_FLAG = 2
# %-formatting is several times faster than json.dumps.
_ANNOTATION_TEMPLATE = (
    '{"id":%d,"image_id":%d,"category_id":1,"iscrowd":0,"num_keypoints":%d,"area":%.8g,'
    f'"bbox":[%.6g,%.6g,%.6g,%.6g],"keypoints":[{",".join(["%.6g,%.6g,%d"] * len(COCO_NAMES))}]%s}}'
)
_SEGMENTATION_TEMPLATE = ',"segmentation":{"size":[%d,%d],"counts":%s}'


class CocoIds(NamedTuple):
    """The ids of one clip. Its frames have consecutive image ids."""

    video_id: int
    first_image_id: int


def assign_coco_ids(clips: Sequence[ReleasedClip]) -> dict[str, CocoIds]:
    """Assign unique ids, starting at 1, and return them by clip id."""
    coco_ids, first_image_id = {}, 1
    for video_id, clip in enumerate(clips, start=1):
        coco_ids[clip.id] = CocoIds(video_id, first_image_id)
        first_image_id += clip.frames
    return coco_ids


def write_coco(
    path: Path,
    dataset: Dataset,
    clips: Sequence[ReleasedClip],
    about: About,
    coco_ids: Mapping[str, CocoIds],
    advance_progress: Callable[[float], None],
) -> float:
    """Write the annotations of `clips`, and return the fraction of keypoints that are visible."""
    frame_sizes = {clip.id: read_frame_size(dataset, clip) for clip in clips}
    visible_keypoint_count = 0

    def generate_annotations() -> Iterator[str]:
        nonlocal visible_keypoint_count
        for clip in clips:
            tracks, frame_size = dataset.tracks(clip), frame_sizes[clip.id]
            keypoints = _compute_keypoints(tracks, frame_size)
            silhouettes = measure_silhouettes(dataset, clip, tracks, frame_size)
            visible_keypoint_count += int(
                (keypoints[silhouettes.areas > 0, :, 2] == _VISIBLE_FLAG).sum()
            )
            first_image_id = coco_ids[clip.id].first_image_id
            yield from _format_annotations(keypoints, silhouettes, first_image_id, frame_size)
            advance_progress(1)

    header = {
        "info": {
            "description": about.name,
            "version": about.version,
            "contributor": about.creator,
            "url": about.url,
        },
        "licenses": [{"id": 1, "name": about.licence}] if about.licence else [],
        "categories": [_PERSON_CATEGORY],
    }
    videos = (_format_video(clip, coco_ids[clip.id]) for clip in clips)
    images = (
        image
        for clip in clips
        for image in _format_images(clip, coco_ids[clip.id], frame_sizes[clip.id])
    )
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("w", encoding="ascii", newline="\n") as file,
    ):
        file.write(json.dumps(header).removesuffix("}"))
        _write_json_array(file, "videos", videos)
        _write_json_array(file, "images", images)
        _write_json_array(file, "annotations", generate_annotations())
        file.write("}\n")
    return visible_keypoint_count / (len(COCO_NAMES) * sum(clip.frames for clip in clips))


def _write_json_array(file: TextIO, key: str, items: Iterable[str]) -> None:
    file.write(f',\n"{key}":[')
    file.writelines(f"{',' if index else ''}\n{item}" for index, item in enumerate(items))
    file.write("]")


def _format_video(clip: ReleasedClip, coco_ids: CocoIds) -> str:
    return json.dumps(
        {
            "id": coco_ids.video_id,
            "name": clip.key,
            "file_name": f"{clip.key}.mp4",
            "clip": clip.id,
            "shard": clip.shard,
            "frames": clip.frames,
            "fps": clip.fps,
        }
    )


def _format_images(
    clip: ReleasedClip, coco_ids: CocoIds, frame_size: tuple[int, int]
) -> Iterator[str]:
    width, height = frame_size
    for frame_index in range(clip.frames):
        yield (
            f'{{"id":{coco_ids.first_image_id + frame_index},'
            f'"file_name":"{clip.key}/{frame_index:06d}.png","width":{width},"height":{height},'
            f'"video_id":{coco_ids.video_id},"frame_id":{frame_index}}}'
        )


def _format_annotations(
    keypoints: np.ndarray,
    silhouettes: Silhouettes,
    first_image_id: int,
    frame_size: tuple[int, int],
) -> Iterator[str]:
    """Yield an annotation for every frame in which the character has a visible pixel."""
    frame_count = len(keypoints)
    image_ids = first_image_id + np.arange(frame_count)
    labelled_keypoint_counts = (keypoints[..., 2] > 0).sum(axis=1)
    boxes, areas, encoded_masks = silhouettes
    rows = np.column_stack(
        [
            image_ids,
            image_ids,
            labelled_keypoint_counts,
            areas,
            boxes,
            keypoints.reshape(frame_count, -1),
        ]
    )
    rows = rows.astype(float).round(2) + 0.0  # Adding 0.0 converts -0.0 to 0.0.
    for index in np.flatnonzero(areas > 0):
        segmentation = ""
        if encoded_masks:
            rle_counts = json.dumps(encoded_masks[index])
            segmentation = _SEGMENTATION_TEMPLATE % (*frame_size[::-1], rle_counts)
        yield _ANNOTATION_TEMPLATE % (*rows[index].tolist(), segmentation)


def _compute_keypoints(tracks: Tracks, frame_size: tuple[int, int]) -> np.ndarray:
    """Return (T, 17, 3) keypoints, derived from joints_2d if the tracks have no coco_keypoints."""
    if tracks.coco_keypoints is not None:
        return tracks.coco_keypoints
    pixels = tracks.joints_2d.astype(float)
    is_in_frame = ((pixels >= -0.5) & (pixels < np.subtract(frame_size, 0.5))).all(axis=2)
    visibility_flags = is_in_frame * (1 + tracks.visible)
    keypoints = np.zeros((len(pixels), len(COCO_NAMES), 3))
    for joint_index, name in enumerate(tracks.joint_names.tolist()):
        if name in COCO_NAMES:
            flag = visibility_flags[:, joint_index, None]
            keypoints[:, COCO_NAMES.index(name)] = np.c_[pixels[:, joint_index] * (flag > 0), flag]
    return keypoints
