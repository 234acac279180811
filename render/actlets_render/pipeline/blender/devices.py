"""The `device` setting for OpenGL, and the report of the renderer that a run uses."""

import re
from glob import glob

from actlets_common.errors import EngineError
from actlets_common.logging import get_logger

logger = get_logger(__name__)

_SOFTWARE_RENDERER_PATTERN = re.compile(
    "llvmpipe|softpipe|swrast|swiftshader|software", re.IGNORECASE
)
_MESA_VENDOR_GLOB = "/usr/share/glvnd/egl_vendor.d/*mesa.json"
_NVIDIA_DEVICE_GLOB = "/dev/nvidia[0-9]*"
_NVIDIA_HINT = (
    "This machine has an NVIDIA GPU, but not its EGL driver. In a container, set "
    "NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics."
)


def get_device_variables(device: str) -> dict[str, str]:
    """Return the environment variables that make OpenGL use `device`."""
    if device != "cpu":
        return {}
    variables = {"LIBGL_ALWAYS_SOFTWARE": "1"}
    # NVIDIA's driver ignores that variable, so Mesa must be the only EGL vendor.
    if vendor_paths := glob(_MESA_VENDOR_GLOB):  # noqa: PTH207
        variables["__EGL_VENDOR_LIBRARY_FILENAMES"] = vendor_paths[0]
    return variables


def report_renderer(
    engine: str, device: str, software_versions: dict[str, str], *, is_local: bool
) -> None:
    """Log the renderer in `software_versions`. Raise EngineError if it contradicts `device`.

    `is_local` is false if the workers are on a cluster, whose GPUs this process cannot detect.
    """
    renderer = software_versions["renderer"]
    if engine == "cycles":  # The worker has already enforced `device`.
        renderer = renderer.partition("Cycles ")[2]
    is_on_cpu = not renderer or bool(_SOFTWARE_RENDERER_PATTERN.search(renderer))
    has_unused_gpu = is_on_cpu and engine != "cycles" and is_local and glob(_NVIDIA_DEVICE_GLOB)  # noqa: PTH207
    if is_on_cpu and device == "gpu":
        hint = _NVIDIA_HINT if has_unused_gpu else "Set device=cpu to render on the CPU."
        raise EngineError(f"device=gpu: OpenGL has only the software renderer {renderer}. {hint}")
    logger.info(
        "Rendering with %s in Blender %s, on the %s%s.",
        engine,
        software_versions["blender_version"],
        "CPU" if is_on_cpu else "GPU",
        f": {renderer}" if renderer else "",
    )
    if has_unused_gpu and device == "auto":
        logger.warning("rendering on the CPU. %s", _NVIDIA_HINT)
