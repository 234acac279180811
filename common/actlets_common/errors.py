"""Exceptions whose message is for the user: it names the file, the cause and the remedy."""


class ActletsError(Exception):
    """Base class of every error that the command line prints without a traceback."""


class EngineError(ActletsError):
    """Blender or the selected engine cannot run on this machine, so no clip can be rendered."""


class DatasetError(ActletsError):
    """A directory does not contain the expected dataset, or part of the dataset is corrupt."""
