"""Synthetic clips of two action classes, for tests of fitting and prediction."""

from tests.support.videos import make_oscillating_square, write_video

# The names test escaping: a spreadsheet formula with Matplotlib math markup, and non-ASCII text.
NOD, SHAKE = "=nod $x_$", "secoué"
DIRECTION_BY_CLASS = {NOD: (0, 1), SHAKE: (1, 0)}


def write_class_directories(root, clips_per_class, group=""):
    """Write `root`/<class>/`group`/<seed>.MP4 for both classes, and return `root`."""
    for label, direction in DIRECTION_BY_CLASS.items():
        for seed in range(clips_per_class):
            frames = make_oscillating_square(direction, seed)
            write_video(root / label / group / f"{seed}.MP4", frames)
    return root


def make_action_frames(label, frame_count=30):
    """Return frames of the class `label`, with a seed that no training clip uses."""
    return make_oscillating_square(DIRECTION_BY_CLASS[label], seed=50, count=frame_count)
