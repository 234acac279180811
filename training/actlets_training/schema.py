"""The base class of the JSON records in a bank file."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel


class StoredRecord(BaseModel, frozen=True, validate_by_name=True, serialize_by_alias=True):
    """A record whose field aliases are its keys in the file, and therefore must not change."""

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Validate `values`, which must use the stored keys."""
        return cls.model_validate(values, by_alias=True, by_name=False)

    def to_dict(self) -> dict[str, Any]:
        """Serialize the record to JSON values under its stored keys."""
        return self.model_dump(mode="json")
