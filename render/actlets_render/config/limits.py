"""The limit on the clip count of a render job. See docs/reliability.md."""

from actlets_common.text import format_count

from .loading import ConfigError

# All of CMU with `sampling: all` is 382,200 clips. The plan and the manifest are kept in memory.
MAX_CLIP_COUNT = 500_000


def validate_clip_count(motion_count: int, clips_per_motion: int) -> None:
    """Raise ConfigError if the job has more than `MAX_CLIP_COUNT` clips."""
    if (clip_count := motion_count * clips_per_motion) > MAX_CLIP_COUNT:
        raise ConfigError(
            f"the settings give {clip_count:,} clips ({format_count(motion_count, 'motion')} with "
            f"{format_count(clips_per_motion, 'clip')} each); the limit is {MAX_CLIP_COUNT:,} per "
            "dataset. Reduce `takes`, change `sampling`, or select fewer motions."
        )
