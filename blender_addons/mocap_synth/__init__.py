"""Render annotated frames from motion capture. Only the `blender` sub-package imports bpy."""

# For Blender before 4.2, which does not read blender_manifest.toml.
bl_info = {"name": "Mocap Synth", "blender": (3, 4, 0), "category": "Animation"}


def register() -> None:
    from .blender import ui

    ui.register()


def unregister() -> None:
    from .blender import ui

    ui.unregister()
