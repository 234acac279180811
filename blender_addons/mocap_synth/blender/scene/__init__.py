"""Builds a shot as a Blender scene, which Cycles and EEVEE render and the add-on displays."""
