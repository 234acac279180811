"""Runs in Blender: selects a Cycles device on a machine with a simulated GPU."""

import json

import bpy

from actlets_common.errors import EngineError
from mocap_synth.blender.scene import devices


def select_devices(directory):
    """Write the result of each `device` setting, with a working GPU and with a failing one."""
    render_frames, results = devices.render_scene_frames, {}
    devices._enable_gpus = lambda _, device_type: ["Simulated GPU"] if device_type == "CUDA" else []

    def fail_to_load_kernel(scene):
        raise EngineError("cannot render") from RuntimeError("CUDA kernel for sm_35 not found")

    for state, render_function in (("working", render_frames), ("failing", fail_to_load_kernel)):
        devices.render_scene_frames = render_function
        for device in ("auto", "cpu", "gpu"):
            try:
                results[f"{state} {device}"] = devices.select_cycles_device(device)
            except EngineError as error:
                results[f"{state} {device}"] = str(error)
    results["scene_count"] = len(bpy.data.scenes)
    (directory / "results.json").write_text(json.dumps(results))
