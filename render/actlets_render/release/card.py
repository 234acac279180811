"""The dataset card, which is a release's README.md."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import median
from typing import Any

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from mocap_synth.annotation.tracks import Tracks

from ..dataset.records import SPLITS, Release, ReleasedClip
from ..planning.rebuild import list_modified_inputs
from .about import About
from .credits import SOURCE_CMU, Credit, CreditsByCategory
from .render_config import supports_manifest_key

# Characters that start inline markup, a link or a table cell. An intraword underscore does not.
_INLINE_MARKUP_PATTERN = re.compile(r"[\\`*\[\]<>|&~#!$]|(?<![^\W_])_|_(?![^\W_])")
# Prefixes that start a list or a horizontal rule.
_BLOCK_MARKUP_PATTERN = re.compile(r"^(\d+(?=[.)]( |$))|(?=[-+]([- ]|$)))")


class _RawMarkdown(str):
    """A string that the template inserts without escaping."""


def format_summary(clips: Sequence[ReleasedClip]) -> str:
    """Describe the release in one paragraph, with its clip, motion and frame counts."""
    motion_count = len({clip.get_motion_path() for clip in clips})
    frame_count = sum(clip.frames for clip in clips)
    return (
        f"Synthetic video of human motion, with the 2D and 3D joints and the camera of every "
        f"frame. Clips: {len(clips):,}. Motions: {motion_count:,}. Frames: {frame_count:,}."
    )


def render_card(
    release: Release,
    about: About,
    clips: Sequence[ReleasedClip],
    credits: CreditsByCategory,
    visible_fractions: Mapping[str, float],
    frame_size: tuple[int, int],
    example_tracks: Tracks,
) -> str:
    """Render the card as Markdown.

    `visible_fractions` is the fraction of visible keypoints by split; `frame_size` is (W, H).
    """
    environment = Environment(
        loader=PackageLoader("actlets_render.release"),
        finalize=_escape_markdown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    clips_by_split = {split: [clip for clip in clips if clip.split == split] for split in SPLITS}
    durations = [clip.frames / clip.fps for clip in clips]
    config = release.dataset.config
    asset_names = [*config.get("characters", ()), *config.get("backgrounds", ())]
    paragraphs = (paragraph.strip() for paragraph in re.split(r"\n\s*\n", about.description))
    return environment.get_template("card.md").render(
        features=_RawMarkdown(_format_features(clips, example_tracks)),
        about=about,
        release=release,
        summary=format_summary(clips),
        paragraphs=[paragraph for paragraph in paragraphs if paragraph],
        splits={
            split: _compute_split_statistics(split_clips, visible_fractions[split])
            for split, split_clips in clips_by_split.items()
            if split_clips
        },
        frame_size=frame_size,
        fps=clips[0].fps,
        min_seconds=f"{min(durations):.1f}",
        median_seconds=f"{median(durations):.1f}",
        max_seconds=f"{max(durations):.1f}",
        passes=config.get("passes") or [],
        clip_counts={
            key: sorted(Counter(getattr(clip, key) for clip in clips).items())
            for key in ("character", "background", "view")
        },
        credits={category: _group_by_terms(entries) for category, entries in credits.items()},
        cmu_source=SOURCE_CMU,
        has_user_assets=any("." in name for name in asset_names),  # Bundled names have no dot.
        has_user_motions=bool(config.get("motions")),
        example_motion_path=clips[0].get_motion_path(),
        can_select_clips=supports_manifest_key(release.dataset),
        modified_inputs=list_modified_inputs(clips),
    )


def _format_features(clips: Sequence[ReleasedClip], tracks: Tracks) -> str:
    """Declare the columns for Hugging Face's `datasets`, as YAML.

    Otherwise it decodes .h5 as an image, needs TorchCodec for the video, and infers the types of
    the records from five samples.
    """
    array_features = []
    for name, array in tracks.to_arrays().items():
        element_type: Any = "string" if array.dtype.kind == "U" else array.dtype.name
        for _ in range(array.ndim):
            element_type = {"list": element_type}
        array_features.append({"name": name, **element_type})
    has_passes = any("h5" in clip.members for clip in clips)
    features = [
        {"name": "mp4", "dtype": {"video": {"decode": False}}},
        {"name": "npz", "struct": array_features},
        *([{"name": "h5", "dtype": "binary"}] if has_passes else []),
        {"name": "json", "dtype": "json"},
        {"name": "__key__", "dtype": "string"},
        {"name": "__url__", "dtype": "string"},
    ]
    return yaml.safe_dump({"dataset_info": {"features": features}}, sort_keys=False).rstrip()


def _compute_split_statistics(
    clips: Sequence[ReleasedClip], visible_fraction: float
) -> dict[str, Any]:
    byte_count = sum(
        member_byte_count for clip in clips for _, member_byte_count in clip.members.values()
    )
    return {
        "clip_count": f"{len(clips):,}",
        "motion_count": f"{len({clip.get_motion_path() for clip in clips}):,}",
        "subjects": sorted(
            {clip.get_subject() for clip in clips} - {""}, key=lambda text: (len(text), text)
        ),
        "frame_count": f"{sum(clip.frames for clip in clips):,}",
        "minutes": f"{sum(clip.frames / clip.fps for clip in clips) / 60:,.1f}",
        "visible_percentage": f"{visible_fraction:.1%}",
        "megabytes": f"{byte_count / 1e6:,.1f}",
        "shard_pattern": _RawMarkdown(_format_shard_pattern(clips)),
    }


def _format_shard_pattern(clips: Sequence[ReleasedClip]) -> str:
    """Name the shards of one split in WebDataset's brace notation."""
    shard_numbers = sorted({clip.shard.removesuffix(".tar").rpartition("-")[2] for clip in clips})
    number_range = (
        shard_numbers[0]
        if len(shard_numbers) == 1
        else f"{{{shard_numbers[0]}..{shard_numbers[-1]}}}"
    )
    return f"shards/{clips[0].split}-{number_range}.tar"


def _group_by_terms(credits: Sequence[Credit]) -> dict[tuple[str, str, str], list[str]]:
    asset_names = defaultdict(list)
    for credit in credits:
        asset_names[credit.licence, credit.attribution, credit.source].append(credit.name)
    return asset_names


def _escape_markdown(value: object) -> str:
    """Convert a template value to one line of literal text."""
    if isinstance(value, _RawMarkdown):
        return value
    text = _INLINE_MARKUP_PATTERN.sub(r"\\\g<0>", re.sub(r"\s+", " ", str(value)))
    return _BLOCK_MARKUP_PATTERN.sub(r"\1\\", text)
