"""The `seal` field of manifest records and dataset.json: a CRC-32 of the fields that precede it."""

import json
import re
import zlib
from itertools import takewhile
from typing import Any

SEAL_KEY = "seal"
_SEAL_PATTERN = re.compile("crc32:[0-9a-f]{8}")


def apply_seal(record: dict[str, Any]) -> dict[str, Any]:
    """Return a copy of `record` with its seal updated, or appended if it has none."""
    return record | {SEAL_KEY: _compute_seal(_get_sealed_fields(record))}


def has_valid_seal(text: bytes) -> bool:
    """Test whether a JSON record matches its seal. A record without a seal is valid."""
    preceding_fields: dict[str, Any] = {}
    for key, value in json.loads(text).items():
        # Either the key or the value may be corrupted, so both identify the seal.
        if key == SEAL_KEY or (isinstance(value, str) and _SEAL_PATTERN.fullmatch(value)):
            return (key, value) == (SEAL_KEY, _compute_seal(preceding_fields))
        preceding_fields[key] = value
    return True


def get_user_fields(old_record: dict[str, Any], new_record: dict[str, Any]) -> dict[str, Any]:
    """Return the unsealed fields of `old_record` that its replacement `new_record` lacks."""
    sealed_fields = _get_sealed_fields(old_record) if SEAL_KEY in old_record else {}
    return {
        key: value
        for key, value in old_record.items()
        if key not in new_record and key not in sealed_fields
    }


def serialize_record(record: dict[str, Any], indent: int | None = None) -> str:
    """Return `record` as JSON with its key order preserved, on one line unless `indent` is set."""
    separators = (",", ": " if indent else ":")
    return json.dumps(record, indent=indent, separators=separators, ensure_ascii=False)


def _get_sealed_fields(record: dict[str, Any]) -> dict[str, Any]:
    return dict(takewhile(lambda item: item[0] != SEAL_KEY, record.items()))


def _compute_seal(fields: dict[str, Any]) -> str:
    return f"crc32:{zlib.crc32(json.dumps(fields, sort_keys=True).encode()):08x}"
