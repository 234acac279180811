"""The operators of the three steps. Blender shows each class docstring as a tooltip."""

from collections.abc import Callable
from typing import Any

import bpy

from actlets_common.errors import ActletsError

from .characters import import_motion, is_in_scene
from .export import export_clip, get_output_paths
from .stages import build_stage


class _StepOperator(bpy.types.Operator):
    """Base class that checks preconditions and reports errors. Subclasses define `run_step`."""

    @classmethod
    def poll(cls, context: Any) -> bool:
        if context.mode in ("OBJECT", "POSE"):
            message = cls.check_precondition(context.scene)
        else:
            message = "Switch to Object or Pose mode first"
        if message:
            cls.poll_message_set(message)
        return not message

    @staticmethod
    def check_precondition(scene: Any) -> str | None:
        """Return the reason why the operator cannot run in `scene`, or None if it can."""
        return None

    def execute(self, context: Any) -> set[str]:
        return self.call_and_report_errors(self.run_step, context)

    def call_and_report_errors(self, method: Callable[[Any], set[str]], context: Any) -> set[str]:
        """Return `method(context)`. Report an input or file error and cancel the operator."""
        try:
            return method(context)
        except (ActletsError, OSError) as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}


class RetargetOperator(_StepOperator):
    """Import the BVH file, and apply its motion to the character as a new action"""

    bl_idname, bl_label = "mocap_synth.retarget", "Retarget"
    bl_options = {"UNDO"}  # noqa: RUF012

    def run_step(self, context: Any) -> set[str]:
        scene, animation, warnings = import_motion(context.scene)
        if context.window:
            context.window.scene = scene
        summary = f"Keyed {len(animation)} frames on {scene.mocap_synth.figure.name}"
        self.report({"WARNING" if warnings else "INFO"}, "\n".join(warnings) or summary)
        return {"FINISHED"}


class BuildStageOperator(_StepOperator):
    """Link the character to a separate scene with a background, lighting and a camera"""

    bl_idname, bl_label = "mocap_synth.build_stage", "Build Stage"
    bl_options = {"UNDO"}  # noqa: RUF012

    @staticmethod
    def check_precondition(scene: Any) -> str | None:
        return None if is_in_scene(scene.mocap_synth.figure, scene) else "Retarget a motion first"

    def run_step(self, context: Any) -> set[str]:
        stage = build_stage(context.scene)
        if context.window:
            context.window.scene = stage
        if context.region_data:
            context.region_data.view_perspective = "CAMERA"
        self.report({"INFO"}, f'Built the scene "{stage.name}"')
        return {"FINISHED"}


class ExportClipOperator(_StepOperator):
    """Render the stage as an MP4 file, and save the character's tracks in the same directory"""

    bl_idname, bl_label = "mocap_synth.export_clip", "Export Clip"
    __annotations__ = {
        "overwrite": bpy.props.BoolProperty(name="Overwrite", options={"HIDDEN", "SKIP_SAVE"})
    }

    @staticmethod
    def check_precondition(scene: Any) -> str | None:
        return None if scene.mocap_synth.stage_figure else "Build the stage first"

    def invoke(self, context: Any, event: Any) -> set[str]:
        return self.call_and_report_errors(self._confirm_overwrite, context)

    def draw(self, context: Any) -> None:
        for path in get_output_paths(context.scene):
            if path.exists():
                self.layout.label(text=f"Replace {path.name}?", icon="ERROR")

    def run_step(self, context: Any) -> set[str]:
        self._export_generator = export_clip(context.scene, self.overwrite)
        if bpy.app.background or not self.options.is_invoke:
            for _ in self._export_generator:
                pass
            return self._report_success(context)
        self._timer = context.window_manager.event_timer_add(0.01, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> set[str]:
        """Export one frame per timer event. Consume other events, so the scene cannot be edited."""
        result = {"CANCELLED"}
        try:
            if event.type == "TIMER":
                result = self.call_and_report_errors(self._export_next_frame, context)
            elif event.type != "ESC":
                result = {"RUNNING_MODAL"}
        finally:
            if "RUNNING_MODAL" not in result:
                self.cancel(context)
        return result

    def cancel(self, context: Any) -> None:
        if timer := getattr(self, "_timer", None):  # unset if the overwrite dialog was dismissed
            self._export_generator.close()
            context.window_manager.event_timer_remove(timer)
            context.workspace.status_text_set(None)

    def _confirm_overwrite(self, context: Any) -> set[str]:
        """Open a confirmation dialog if an output file exists; otherwise start the export."""
        if self.overwrite or not any(path.exists() for path in get_output_paths(context.scene)):
            return self.run_step(context)
        self.properties.overwrite = True
        return context.window_manager.invoke_props_dialog(self)

    def _export_next_frame(self, context: Any) -> set[str]:
        if progress := next(self._export_generator, None):
            context.workspace.status_text_set(f"Exporting {progress}. Press Esc to stop.")
            return {"RUNNING_MODAL"}
        return self._report_success(context)

    def _report_success(self, context: Any) -> set[str]:
        video_path, tracks_path = get_output_paths(context.scene)
        self.report({"INFO"}, f"Wrote {video_path} and {tracks_path.name}")
        return {"FINISHED"}
