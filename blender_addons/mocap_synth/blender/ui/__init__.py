"""The add-on's user interface: scene settings, operators and sidebar panels."""

import bpy

from .operators import BuildStageOperator, ExportClipOperator, RetargetOperator
from .panels import ExportPanel, MotionPanel, StagePanel
from .settings import MocapSynthSettings

_BLENDER_CLASSES = (
    MocapSynthSettings,
    RetargetOperator,
    BuildStageOperator,
    ExportClipOperator,
    MotionPanel,
    StagePanel,
    ExportPanel,
)


def register() -> None:
    """Register the add-on's classes and the `Scene.mocap_synth` property."""
    for blender_class in _BLENDER_CLASSES:
        bpy.utils.register_class(blender_class)
    bpy.types.Scene.mocap_synth = bpy.props.PointerProperty(type=MocapSynthSettings)


def unregister() -> None:
    """Revert `register`."""
    del bpy.types.Scene.mocap_synth
    for blender_class in reversed(_BLENDER_CLASSES):
        bpy.utils.unregister_class(blender_class)
