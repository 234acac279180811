"""Errors in the input files of a clip."""

from actlets_common.errors import ActletsError


class MotionError(ActletsError):
    """A motion file is unreadable or invalid."""


class CharacterError(ActletsError):
    """A character file is unreadable or invalid."""


class BackgroundError(ActletsError):
    """A background file is unreadable or invalid."""
