"""Download and extraction of the public datasets."""

from .catalogue import find_dataset
from .install import download

__all__ = ["download", "find_dataset"]
