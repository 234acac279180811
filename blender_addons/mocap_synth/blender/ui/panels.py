"""The panels of the three steps, in the sidebar of the 3D viewport."""

from typing import Any

import bpy

from .operators import BuildStageOperator, ExportClipOperator, RetargetOperator

_PROPERTY_BY_SOURCE = {"bundled": "character", "file": "character_file", "scene": "armature"}


class _StepPanel(bpy.types.Panel):
    bl_space_type, bl_region_type, bl_category = "VIEW_3D", "UI", "Mocap"

    def draw_controls(
        self, settings: Any, property_names: list[str], operator: Any, icon: str
    ) -> None:
        """Draw the `property_names` of `settings`, followed by the button of `operator`."""
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        column = self.layout.column()
        for name in property_names:
            column.prop(settings, name)
        self.layout.operator(operator.bl_idname, icon=icon)


class MotionPanel(_StepPanel):
    bl_idname, bl_label = "MOCAP_SYNTH_PT_motion", "Motion"

    def draw(self, context: Any) -> None:
        settings = context.scene.mocap_synth
        property_names = [
            "motion",
            "tempo",
            "mirror",
            "source",
            _PROPERTY_BY_SOURCE[settings.source],
        ]
        self.draw_controls(settings, property_names, RetargetOperator, "ARMATURE_DATA")


class StagePanel(_StepPanel):
    bl_idname, bl_label = "MOCAP_SYNTH_PT_stage", "Stage"

    def draw(self, context: Any) -> None:
        settings = context.scene.mocap_synth
        property_names = (
            ["background", "background_file"] if settings.background == "file" else ["background"]
        )
        property_names += ["heading", "view", "camera_motion", "framing"]
        property_names += ["elevation", "focal_length", "resolution"]
        self.draw_controls(settings, property_names, BuildStageOperator, "SCENE_DATA")


class ExportPanel(_StepPanel):
    bl_idname, bl_label = "MOCAP_SYNTH_PT_export", "Export"

    def draw(self, context: Any) -> None:
        settings = context.scene.mocap_synth
        property_names = ["engine"] if settings.engine == "raster" else ["engine", "samples"]
        self.draw_controls(
            settings, [*property_names, "output"], ExportClipOperator, "RENDER_ANIMATION"
        )
