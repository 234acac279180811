"""Timings against Blender's own operators, in CPU seconds. `call_in_blender` runs this module."""

import tempfile
import tracemalloc
from dataclasses import astuple
from functools import partial

import bpy
from timing import Timing, get_peak_bytes, measure_cpu_seconds, run_interleaved

import actlets_assets
from mocap_synth.blender.clip import build_shot
from mocap_synth.blender.compat import set_file_format
from mocap_synth.blender.importers.characters import load_character
from mocap_synth.blender.scene.stage import create_shot_scene, render_shot_scene
from mocap_synth.character.skinning import SkeletalAnimation
from mocap_synth.motion.normalization import load_motion
from mocap_synth.retargeting.retarget import retarget_motion
from mocap_synth.scene.shot import Shot
from mocap_synth.spec import BackgroundSpec, CharacterSpec, ClipSpec, MotionSpec

_CHARACTER_SPEC = CharacterSpec(actlets_assets.resolve_character_path("woman_tall"))


def get_blender_version() -> str:
    return bpy.app.version_string


def time_cycles(frame_count: int, round_count: int) -> list[tuple]:
    """Return the timings of the `cycles` engine on 1 and `frame_count` frames, and the baseline's.

    The baseline is Blender's Render Animation operator on `frame_count` frames.
    """

    def time_engine(shot: Shot) -> Timing:
        cpu_seconds = measure_cpu_seconds(lambda: list(render_shot_scene(shot)))
        return Timing(len(shot), cpu_seconds, get_peak_bytes())

    def time_baseline(shot: Shot) -> Timing:
        with create_shot_scene(shot) as (scene, _), tempfile.TemporaryDirectory() as directory:
            scene.render.filepath = f"{directory}/"
            set_file_format(scene.render.image_settings, "BMP")
            render_animation = partial(bpy.ops.render.render, animation=True, scene=scene.name)
            return Timing(len(shot), measure_cpu_seconds(render_animation))

    short_shot, long_shot = _build_walk_shot(1), _build_walk_shot(frame_count)
    time_engine(short_shot)  # Cycles loads its lookup tables once
    short_timing = time_engine(short_shot)  # first, because a process's peak memory never decreases
    jobs = [partial(time_engine, long_shot), partial(time_baseline, long_shot)]
    return list(map(astuple, [short_timing, *run_interleaved(jobs, round_count)]))


def time_retargeting(paths: list[str], short_path: str, long_path: str) -> tuple:
    """Return the CPU seconds of retargeting and of Blender's importer on `paths`.

    The `Timing` fields of retargeting `short_path` and `long_path` follow.
    """

    def import_bvh(path: str) -> None:
        bpy.ops.import_anim.bvh(filepath=path)

    def retarget_file(path: str) -> int:
        return len(_load_animation(MotionSpec(path)))

    def profile_file(path: str) -> tuple:
        cpu_seconds = measure_cpu_seconds(partial(retarget_file, path))
        tracemalloc.start()
        frame_count, peak_bytes = retarget_file(path), tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return frame_count, cpu_seconds, peak_bytes

    retarget_file(paths[0])
    import_bvh(paths[0])
    cpu_seconds = baseline_cpu_seconds = 0.0
    for path in paths:
        existing_datablocks = set(bpy.data.user_map())
        cpu_seconds += measure_cpu_seconds(partial(retarget_file, path))
        baseline_cpu_seconds += measure_cpu_seconds(partial(import_bvh, path))
        bpy.data.batch_remove(set(bpy.data.user_map()) - existing_datablocks)
    return cpu_seconds, baseline_cpu_seconds, profile_file(short_path), profile_file(long_path)


def _build_walk_shot(frame_count: int) -> Shot:
    path = actlets_assets.STARTER_MOTION_DIRECTORY / "synthetic_walk_1.bvh"
    motion_spec = MotionSpec(str(path), max_seconds=frame_count / ClipSpec.fps)
    background_spec = BackgroundSpec(**actlets_assets.get_background_settings("city"))
    clip_spec = ClipSpec(motion_spec, _CHARACTER_SPEC, background_spec, engine="cycles")
    return build_shot(clip_spec, _load_animation(motion_spec))


def _load_animation(motion_spec: MotionSpec) -> SkeletalAnimation:
    return retarget_motion(load_motion(motion_spec, ClipSpec.fps), load_character(_CHARACTER_SPEC))
