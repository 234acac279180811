"""Errors that concern one archive. The installer prefixes the message with its URL."""

from ..errors import ActletsError


class DownloadError(ActletsError):
    """The transfer failed. The partial file is retained for the next run."""


class PermanentDownloadError(DownloadError):
    """The transfer failed for a reason that persists across retries."""


class ArchiveError(ActletsError):
    """The archive was downloaded, but failed validation."""


class CorruptArchiveError(ArchiveError):
    """The archive's bytes fail a checksum or violate the zip format."""
