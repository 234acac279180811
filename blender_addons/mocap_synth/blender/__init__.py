"""The modules that import bpy, and therefore run only inside Blender."""
