"""The cost of reading windows in random order, against that of decoding from each clip's start.

python benchmarks/window_speed.py DATASET_OR_RELEASE
"""

import random
import sys
import time
from pathlib import Path

from actlets_render.dataset.windows import ClipWindows

WINDOW_COUNT = 60


def main(dataset_directory: Path) -> None:
    windows = ClipWindows(dataset_directory)
    window_indices = random.Random(0).sample(range(len(windows)), min(WINDOW_COUNT, len(windows)))
    start_time = time.process_time()
    window_ends = [
        (window["clip"], window["frame_numbers"][-1])
        for window in map(windows.__getitem__, window_indices)
    ]
    seek_end_time = time.process_time()
    for clip_index, last_frame in window_ends:
        frames = windows.dataset.video(windows.dataset.clips[clip_index]).frames(colour=True)
        for _ in range(last_frame + 1):
            next(frames)
    seek_seconds, sequential_seconds = (
        seek_end_time - start_time,
        time.process_time() - seek_end_time,
    )
    print(
        f"a random window of {windows.length} frames: "
        f"{1000 * seek_seconds / len(window_indices):.0f} CPU ms, "
        f"{sequential_seconds / seek_seconds:.1f} times as fast as reading from its clip's start"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
