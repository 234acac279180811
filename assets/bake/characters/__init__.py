"""Bakes the bundled characters from MakeHuman's assets. See `__main__` for usage."""
