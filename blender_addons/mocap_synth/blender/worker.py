"""The worker process, which renders the clips that a driver requests on standard input.

After `protocol.HANDSHAKE`, it sends one message with `blender_version`, `renderer` and
`warnings`. For each `ClipSpec` that it receives, it sends the tracks, with `source_fps`,
`start_seconds` and `notes`, and then one message per frame. A message with `error` and `is_fatal`
ends the clip, or the start-up, early.
"""

import os
import sys
import traceback
from typing import IO

import bpy
import gpu

from actlets_common.errors import ActletsError, EngineError

from ..annotation.annotate import compute_tracks
from ..motion.normalization import load_motion
from ..protocol import HANDSHAKE, receive_message, send_message
from ..retargeting.retarget import retarget_motion
from ..spec import ClipSpec
from .clip import build_shot, render_frames
from .compat import create_gpu_context, disable_vulkan
from .importers.characters import load_character
from .raster.gl import TextureCache
from .scene.devices import select_cycles_device


def serve_requests(needs_opengl: bool, thread_count: int, cycles_device: str | None) -> None:
    """Serve requests until standard input closes, then exit the process.

    `needs_opengl` creates the GPU context that the raster engine, EEVEE and the passes require.
    `thread_count` is the number of Blender's render threads. `cycles_device` is the `device`
    setting if the engine is Cycles, and otherwise None.
    """
    reply_stream = _reserve_stdout()
    reply_stream.write(b"\n" + HANDSHAKE)
    reply_stream.flush()
    # Anisotropic filtering makes software OpenGL several times slower, and depends on the driver.
    bpy.context.preferences.system.anisotropic_filter = "FILTER_0"
    if needs_opengl:
        disable_vulkan()  # it rasterizes edges differently, under the same `renderer` name
        create_gpu_context()
    try:
        cycles_gpu_name, warnings = (
            select_cycles_device(cycles_device) if cycles_device else ("", [])
        )
    except EngineError as error:
        send_message(reply_stream, error=str(error), is_fatal=True)
        os._exit(1)
    opengl_renderer = gpu.platform.renderer_get() if needs_opengl else ""
    renderer_names = [opengl_renderer, f"Cycles {cycles_gpu_name}" if cycles_gpu_name else ""]
    send_message(
        reply_stream,
        blender_version=bpy.app.version_string,
        renderer="; ".join(filter(None, renderer_names)),
        warnings=warnings,
    )
    render_settings = bpy.context.scene.render
    render_settings.threads_mode, render_settings.threads = "FIXED", thread_count
    texture_cache = TextureCache()
    try:
        while True:
            request, _ = receive_message(sys.stdin.buffer)
            _render_clip(ClipSpec.from_dict(request), reply_stream, texture_cache)
    except (EOFError, BrokenPipeError):
        os._exit(0)  # Blender's shutdown is slow, and there is no state to save


def _reserve_stdout() -> IO[bytes]:
    """Return a duplicate of standard output, and redirect Blender's output to standard error."""
    sys.stdout.flush()
    stream = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return stream


def _render_clip(spec: ClipSpec, reply_stream: IO[bytes], texture_cache: TextureCache) -> None:
    try:
        motion = load_motion(spec.motion, spec.fps)
        shot = build_shot(spec, retarget_motion(motion, load_character(spec.character)))
        send_message(
            reply_stream,
            compute_tracks(shot).to_arrays(),
            source_fps=motion.source_fps,
            start_seconds=motion.start_seconds,
            notes=shot.character.import_notes,
        )
        for frame_arrays in render_frames(shot, texture_cache):
            send_message(reply_stream, frame_arrays)
    except ActletsError as error:
        send_message(reply_stream, error=str(error), is_fatal=isinstance(error, EngineError))
    except Exception as error:  # an unexpected error fails this clip only
        traceback.print_exc()
        message = f"{spec.motion.path}: cannot be rendered: {error!r}"
        send_message(reply_stream, error=message, is_fatal=False)
