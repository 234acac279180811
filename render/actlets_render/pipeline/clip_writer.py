"""Streaming output of one clip's video, tracks and passes."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from actlets_common.io.atomic import write_atomically
from actlets_common.video.writer import open_video_writer
from mocap_synth.annotation.tracks import Tracks

from ..dataset.layout import get_clip_path, get_clip_suffixes
from ..planning.plan import PlannedClip

type FrameArrays = dict[str, np.ndarray]


def write_clip(
    output_directory: Path, clip: PlannedClip, tracks: Tracks, frames: Iterable[FrameArrays]
) -> list[Path]:
    """Write the clip's files and return their paths. They appear only after the last frame.

    Each frame has "colour", (H, W, 3 or 4) uint8, and one (H, W, ...) array per requested pass.
    """
    spec, frame_count = clip.spec, len(tracks.joints_2d)
    suffixes = get_clip_suffixes(bool(spec.passes))
    paths = [get_clip_path(output_directory, clip.id, suffix) for suffix in suffixes]
    # Two stacks, so that every writer is closed before any file is renamed.
    with ExitStack() as file_stack, ExitStack() as writer_stack:
        temporary_paths = {
            path.suffix: file_stack.enter_context(write_atomically(path)) for path in paths
        }
        tracks.save(temporary_paths[".npz"])
        write_frame = writer_stack.enter_context(
            open_video_writer(temporary_paths[".mp4"], spec.fps, clip.compression)
        )
        if spec.passes:
            write_passes = writer_stack.enter_context(
                _open_pass_writer(temporary_paths[".h5"], frame_count)
            )
        for frame_index, arrays in enumerate(frames):
            write_frame(arrays.pop("colour"))
            if spec.passes:
                write_passes(frame_index, arrays)
    return paths


@contextmanager
def _open_pass_writer(path: Path, frame_count: int) -> Iterator[Callable[[int, FrameArrays], None]]:
    # Imported lazily, because most datasets have no passes.
    import cv2
    import h5py
    from isal import isal_zlib

    def compress_chunk(array: np.ndarray) -> bytes:
        """Apply HDF5's shuffle and gzip filters, ten times faster than HDF5 does."""
        byte_planes = np.empty((array.itemsize, 1, array.size), np.uint8)
        cv2.split(array.view(np.uint8).reshape(1, -1, array.itemsize), list(byte_planes))
        return isal_zlib.compress(byte_planes.data, 1)

    with h5py.File(path, "w") as file:
        datasets = {}

        def write_passes(frame_index: int, passes: FrameArrays) -> None:
            for name, array in passes.items():
                if frame_index == 0:
                    datasets[name] = file.create_dataset(
                        name,
                        (frame_count, *array.shape),
                        array.dtype,
                        chunks=(1, *array.shape),
                        compression="gzip",
                        compression_opts=1,
                        shuffle=array.itemsize > 1,
                        track_times=False,
                    )
                chunk_offset = (frame_index, *[0] * array.ndim)
                datasets[name].id.write_direct_chunk(chunk_offset, compress_chunk(array))

        yield write_passes
