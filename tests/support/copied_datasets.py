"""Valid datasets with arbitrary clip names and lengths, copied from the format 1 fixture."""

import json
import shutil
from pathlib import Path

import numpy as np

from actlets_common.io.checksums import compute_checksum
from actlets_common.video.writer import open_video_writer
from actlets_render.dataset.layout import get_clip_path, get_clip_suffixes
from actlets_render.dataset.reader import Dataset
from actlets_render.dataset.records import Clip, Header
from actlets_render.dataset.seal import apply_seal, serialize_record
from mocap_synth.annotation.tracks import Tracks

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "fixtures"
FIXTURE_DATASET = Dataset.open(FIXTURE_DIRECTORY / "dataset-1")


def copy_dataset(directory, motions, *, passes=False, config=None, **fields):
    """Write one clip per name in `motions`. `fields` override those of every manifest record."""
    (directory / "clips").mkdir(parents=True)
    clips = []
    for index, name in enumerate(motions):
        source_clip = FIXTURE_DATASET.clips[index % len(FIXTURE_DATASET.clips)]
        checksums = {}
        for suffix in get_clip_suffixes(passes):
            path = get_clip_path(directory, name, suffix)
            shutil.copy(FIXTURE_DATASET.file(source_clip, suffix), path)
            checksums[suffix[1:]] = source_clip.checksums[suffix[1:]]
        identity_fields = {"id": name, "motion": name, "motion_checksum": f"{index:064x}"}
        clips.append(
            Clip(**source_clip.model_dump() | identity_fields | {"checksums": checksums} | fields)
        )
    config = FIXTURE_DATASET.header.config | ({} if passes else {"passes": []}) | (config or {})
    header = Header(**FIXTURE_DATASET.header.model_dump() | {"config": config})
    (directory / "dataset.json").write_text(_serialize_with_seal(header, indent=2))
    write_manifest(directory, clips)
    return directory


def write_manifest(directory, clips):
    """Write manifest.jsonl with a sealed record for every clip."""
    lines = (_serialize_with_seal(clip) + "\n" for clip in clips)
    (directory / "manifest.jsonl").write_bytes("".join(lines).encode())


def update_manifest_checksums(directory, **fields):
    """Recompute the manifest's checksums, and override `fields` in every record."""
    dataset = Dataset.open(directory)
    clips = []
    for clip in dataset.clips:
        checksums = {
            extension: compute_checksum(dataset.file(clip, f".{extension}"))
            for extension in clip.checksums
        }
        clips.append(clip.model_copy(update={"checksums": checksums} | fields))
    write_manifest(directory, clips)


def write_long_dataset(directory, frame_count, fps=25):
    """Write one clip whose frames are all distinct, and whose view_angle is the frame index."""
    copy_dataset(directory, ["long"], config={"resolution": [40, 30]})
    y, x, channel = np.mgrid[:30, :40, :3]
    with open_video_writer(directory / "clips" / "long.mp4", fps, crf=18) as write_frame:
        for index in range(frame_count):
            phase_x, phase_y = (x + index) / 5 + channel, y / 4 + index / 31
            write_frame(np.uint8(128 + 100 * np.sin(phase_x) * np.cos(phase_y)))
    arrays = FIXTURE_DATASET.tracks(FIXTURE_DATASET.clips[0]).to_arrays()
    for key in arrays.keys() - {"joint_names", "K"}:
        arrays[key] = arrays[key][np.arange(frame_count) % len(arrays[key])]
    arrays["view_angle"] = np.arange(frame_count, dtype=np.float32)
    Tracks.from_arrays(arrays).save(directory / "clips" / "long.npz")
    update_manifest_checksums(directory, frames=frame_count, fps=fps)
    return directory


def read_directory_files(directory):
    """Read every file, including hidden ones, into a mapping from relative path to bytes."""
    paths = (path for path in sorted(directory.rglob("*")) if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def flip_bit(content, bit_index):
    """Return a copy of `content` with one bit inverted."""
    modified_content = bytearray(content)
    modified_content[bit_index // 8] ^= 1 << bit_index % 8
    return bytes(modified_content)


def read_json(path):
    """Parse the JSON file at `path`."""
    return json.loads(path.read_bytes())


def _serialize_with_seal(record, indent=None):
    return serialize_record(apply_seal(record.model_dump(mode="json")), indent)
