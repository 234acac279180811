"""Writing a release's files. Their content is independent of the time, the path and the host."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from actlets_common.io.atomic import write_bytes, write_text
from actlets_common.io.checksums import compute_checksum
from actlets_common.progress import show_progress

from ..dataset.clip_files import read_frame_size
from ..dataset.layout import MANIFEST_NAME, RELEASE_NAME
from ..dataset.reader import Dataset
from ..dataset.records import Clip, Release, ReleasedClip, Split
from . import layout
from .about import About
from .card import format_summary, render_card
from .checksum_file import list_release_files, write_checksum_file
from .coco import assign_coco_ids, write_coco
from .contact_sheet import render_contact_sheet
from .credits import CreditsByCategory, serialize_credits
from .croissant import build_clip_records, build_croissant_metadata
from .render_config import format_render_config
from .shard_writer import write_shards


def write_contents(
    directory: Path,
    source_dataset: Dataset,
    splits: Mapping[Split, Sequence[Clip]],
    release: Release,
    about: About,
    credits: CreditsByCategory,
) -> None:
    """Write every file of `release` to `directory`."""
    clips = []
    with show_progress("Writing shards", len(source_dataset.clips)) as advance_progress:
        for split, split_clips in splits.items():
            for clip in write_shards(directory, source_dataset, split, split_clips):
                clips.append(clip)
                advance_progress(1)
    clips.sort(key=lambda clip: clip.id)
    write_text(directory / MANIFEST_NAME, "".join(clip.model_dump_json() + "\n" for clip in clips))

    # The remaining files are derived from the shards, so they describe the packed data.
    packed_dataset = Dataset(directory, release.dataset, tuple(clips), release)
    visible_fractions = _write_annotations(packed_dataset, clips, about)
    write_bytes(directory / layout.CONTACT_SHEET_NAME, render_contact_sheet(packed_dataset, clips))
    frame_size = read_frame_size(packed_dataset, clips[0])
    tracks = packed_dataset.tracks(clips[0])
    card = render_card(release, about, clips, credits, visible_fractions, frame_size, tracks)
    write_text(directory / layout.CARD_NAME, card)
    _write_json(directory / layout.CREDITS_NAME, serialize_credits(credits))
    _write_json(directory / layout.RECORDS_NAME, build_clip_records(clips))
    write_text(directory / layout.CONFIG_NAME, format_render_config(release.dataset, clips))
    _write_json(directory / RELEASE_NAME, release.model_dump(mode="json"))

    checksums = {name: compute_checksum(directory / name) for name in list_release_files(directory)}
    file_entries = {
        name: ((directory / name).stat().st_size, checksums[name]) for name in checksums
    }
    metadata = build_croissant_metadata(
        about, format_summary(clips), file_entries, list(clips[0].members)
    )
    _write_json(directory / layout.CROISSANT_NAME, metadata)
    write_checksum_file(directory, checksums)


def _write_annotations(
    dataset: Dataset, clips: Sequence[ReleasedClip], about: About
) -> dict[str, float]:
    """Write one COCO file per split, and return the fraction of visible keypoints by split."""
    coco_ids = assign_coco_ids(clips)  # unique across the splits
    visible_fractions: dict[str, float] = {}
    with show_progress("Writing keypoints", len(clips)) as advance_progress:
        for split in sorted({clip.split for clip in clips}):
            path = dataset.directory / layout.get_coco_name(split)
            split_clips = [clip for clip in clips if clip.split == split]
            visible_fractions[split] = write_coco(
                path, dataset, split_clips, about, coco_ids, advance_progress
            )
    return visible_fractions


def _write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")
