"""The Blender processes that render clips, and their Python environment."""
