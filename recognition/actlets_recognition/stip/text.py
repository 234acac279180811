"""A writer for STIP 2.0's text format."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from actlets_common.io.atomic import write_atomically

from .points import DESCRIPTOR_DIMENSION, Stips

_HEADER = "# point-type y-norm x-norm t-norm y x t sigma2 tau2 dscr-hog(72) dscr-hof(90)\n"

# 5 is STIP's point type for multi-scale Harris3D. STIP ends each line with a space.
_POINT_FORMAT = "5 " + "%g " * 3 + "%d " * 5 + "%g " * DESCRIPTOR_DIMENSION + "\n"


def write_stips(path: str | Path, videos: Iterable[tuple[str, Stips]]) -> None:
    """Write the (name, points) pairs of `videos` to `path` atomically, consuming them lazily."""
    with (
        write_atomically(Path(path)) as temporary_path,
        temporary_path.open("w", encoding="utf-8", errors="surrogateescape", newline="\n") as file,
    ):
        file.write(_HEADER)
        for index, (name, stips) in enumerate(videos):
            file.write(("\n# " if index else "# ") + " ".join(name.splitlines()) + "\n")
            coordinates = np.stack((stips.y, stips.x, stips.t, stips.sigma2, stips.tau2), axis=1)
            frame_count, height, width = stips.shape
            normalized_positions = (coordinates[:, :3] - 1) / (height, width, frame_count)
            for fields in zip(normalized_positions, coordinates, stips.descriptors, strict=True):
                file.write(_POINT_FORMAT % tuple(np.concatenate(fields).tolist()))
