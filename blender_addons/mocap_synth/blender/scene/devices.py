"""Selection of the device that Cycles renders on."""

from typing import Any

import bpy

from actlets_common.errors import EngineError

from ..datablocks import create_temporary_scene
from .engines import configure_engine, get_cycles_preferences, render_scene_frames

_GPU_DEVICE_TYPES = ("OPTIX", "CUDA", "HIP", "METAL", "ONEAPI")  # in order of preference


def select_cycles_device(device: str) -> tuple[str, list[str]]:
    """Configure Cycles for `device`, which is "auto", "cpu" or "gpu".

    Return the name of the GPU in use, which is "" for the CPU, and the error of each GPU that
    failed. Blender also lists GPUs for which it has no kernel, so each renders a test frame.
    """
    preferences, error_messages = get_cycles_preferences(), []
    for device_type in _GPU_DEVICE_TYPES if device != "cpu" else ():
        if gpu_names := _enable_gpus(preferences, device_type):
            gpu_description = f"{device_type} {', '.join(sorted(set(gpu_names)))}"
            try:
                _render_test_frame()
            except EngineError as error:
                error_messages.append(
                    f"Cycles cannot use {gpu_description}: {error.__cause__ or error}".strip()
                )
            else:
                return gpu_description, error_messages
    if device == "gpu":
        cause = "; ".join(error_messages) or "Cycles finds no GPU"
        raise EngineError(f"device=gpu: {cause}. Set device=cpu to render on the CPU.")
    preferences.compute_device_type = "NONE"
    return "", error_messages


def _enable_gpus(preferences: Any, device_type: str) -> list[str]:
    """Enable only the GPUs of `device_type`, and return their names."""
    try:
        preferences.compute_device_type = device_type
        devices = preferences.get_devices_for_type(device_type)
    except (TypeError, ValueError):  # this build does not support device_type
        return []
    for device in devices:
        device.use = device.type == device_type
    return [device.name for device in devices if device.use]


def _render_test_frame() -> None:
    with create_temporary_scene() as scene:
        camera = bpy.data.objects.new("test", bpy.data.cameras.new("test"))
        try:
            scene.collection.objects.link(camera)
            scene.camera, scene.frame_end = camera, scene.frame_start
            scene.render.resolution_x = scene.render.resolution_y = 8
            configure_engine(scene, "cycles", 1)
            list(render_scene_frames(scene))
        finally:
            bpy.data.batch_remove([camera, camera.data])
