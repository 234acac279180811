"""Write the starter motions: eight actions in four takes each, as BVH on the CMU skeleton.

Run `scripts/bake motions [OUTPUT_DIRECTORY]`. The motions are procedural, not captured.
"""

import sys
from pathlib import Path

import numpy as np

from .actions import ACTIONS, Take, add_drift, lower_pelvis_to_reach_feet
from .rig import FPS, LEFT, RIGHT, Animation, format_bvh

OUTPUT_DIRECTORY = Path(__file__).parents[2] / "actlets_assets" / "motions"
TAKES = (
    Take(duration_seconds=3.6, tempo=1.0, amplitude=1.0, side=RIGHT, style=0.0),
    Take(duration_seconds=3.2, tempo=1.14, amplitude=1.08, side=LEFT, style=1.0),
    Take(duration_seconds=3.9, tempo=0.9, amplitude=0.88, side=RIGHT, style=0.65),
    Take(duration_seconds=3.4, tempo=1.07, amplitude=0.94, side=LEFT, style=0.3),
)


def main(output_directory: Path) -> None:
    output_directory.mkdir(parents=True, exist_ok=True)
    for action_index, (action_name, animate) in enumerate(ACTIONS.items()):
        for take_number, take in enumerate(TAKES, start=1):
            animation = Animation(np.arange(round(take.duration_seconds * FPS)) / FPS)
            animate(animation, take)
            add_drift(animation, np.random.default_rng([action_index, take_number]))
            lower_pelvis_to_reach_feet(animation)
            path = output_directory / f"synthetic_{action_name}_{take_number}.bvh"
            path.write_bytes(format_bvh(animation).encode())


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else OUTPUT_DIRECTORY)
