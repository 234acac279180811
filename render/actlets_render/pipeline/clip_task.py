"""The executor tasks of a render job. They run on a local thread or on a Dask worker."""

from copy import replace
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from actlets_common.errors import ActletsError, EngineError
from actlets_common.io.checksums import compute_checksum, compute_checksum_or_empty
from actlets_common.parallel.resources import WorkerResources
from mocap_synth.annotation.tracks import Tracks
from mocap_synth.motion.capture_rate import estimate_source_fps
from mocap_synth.motion.fingerprint import compute_fingerprint
from mocap_synth.motion.readers.bvh import read_bvh_header

from ..dataset.records import Clip
from ..planning.plan import PlannedClip
from .backgrounds import convert_background
from .blender.pool import run_in_blender
from .blender.process import BlenderOptions, BlenderProcess
from .clip_writer import write_clip


def query_software(
    resources: WorkerResources, options: BlenderOptions
) -> tuple[dict[str, str], list[str]]:
    """Start a Blender process. Return its `blender_version` and `renderer`, and its warnings."""
    return run_in_blender(
        resources,
        options,
        lambda process: (process.get_software(), process.startup_warnings),
        "Blender",
    )


@dataclass(frozen=True)
class ClipResult:
    """The manifest record of a rendered clip, and Blender's notes for the user."""

    record: Clip
    notes: list[str]


@dataclass(frozen=True)
class ClipTask:
    """Renders a clip and writes its files, on a worker that has the expected `software`."""

    output_directory: Path
    options: BlenderOptions
    software: dict[str, str]

    def __call__(self, resources: WorkerResources, clip: PlannedClip) -> ClipResult:
        spec, motion_path = clip.spec, Path(clip.spec.motion.path)
        if compute_checksum_or_empty(motion_path) != clip.metadata["motion_checksum"]:
            raise ActletsError(
                f"{motion_path}: checksum mismatch: the file was modified during the run, or "
                "differs on a worker's machine"
            )
        background_path = resources.get_or_create(
            spec.background.path, lambda: convert_background(spec, resources.create_directory)
        )
        if isinstance(background_path, ActletsError):
            # A new instance, because other threads read the cached one.
            raise ActletsError(str(background_path))
        background = replace(spec.background, path=background_path)
        clip = replace(clip, spec=replace(spec, background=background))
        return run_in_blender(
            resources, self.options, lambda process: self._render_clip(process, clip), motion_path
        )

    def _render_clip(self, process: BlenderProcess, clip: PlannedClip) -> ClipResult:
        self._validate_software(process.get_software())
        messages = process.render(clip.spec)
        metadata, arrays = next(messages)
        tracks = Tracks.from_arrays(arrays)
        paths = write_clip(self.output_directory, clip, tracks, (frame for _, frame in messages))
        motion_path = Path(clip.spec.motion.path)
        fingerprint, expected_fps = _read_fingerprint_and_fps(
            motion_path, clip.metadata["motion_checksum"]
        )
        notes = list(metadata["notes"])
        # Planning has logged the rates that the table of CMU trials corrects.
        if not clip.spec.motion.fps and metadata["source_fps"] != expected_fps:
            notes.append(
                f"{motion_path}: declares {expected_fps:g} fps, but is played at "
                f"{metadata['source_fps']:g}, because the declared rate implies a fall "
                "acceleration above 3 g. Set its `fps` in `overrides` to change that."
            )
        record = Clip.model_validate(
            {
                "id": clip.id,
                "frames": len(tracks.joints_2d),
                "checksums": {path.suffix[1:]: compute_checksum(path) for path in paths},
                **clip.metadata,
                "motion_fingerprint": fingerprint,
                "source_fps": metadata["source_fps"],
                "start_seconds": metadata["start_seconds"],
            }
        )
        return ClipResult(record, notes)

    def _validate_software(self, worker_software: dict[str, str]) -> None:
        for key, value in worker_software.items():
            if value != self.software[key]:
                raise EngineError(
                    f"{self.output_directory}: a worker's {key} is {value!r}, but the dataset's is "
                    f"{self.software[key]!r}. Use only workers with the same {key}."
                )


@lru_cache(maxsize=256)  # the clips of a motion are scheduled together
def _read_fingerprint_and_fps(path: Path, checksum: str) -> tuple[str, float]:
    """Return the fingerprint and the estimated rate. `checksum` is only part of the cache key."""
    return compute_fingerprint(path), estimate_source_fps(path, read_bvh_header(path))
