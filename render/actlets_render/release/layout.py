"""The file names of a release."""

from ..dataset.layout import MANIFEST_NAME, RELEASE_NAME

CARD_NAME = "README.md"
CHECKSUMS_NAME = "SHA256SUMS"
CONFIG_NAME = "render_config.yaml"
CONTACT_SHEET_NAME = "contact_sheet.jpg"
CREDITS_NAME = "credits.json"
CROISSANT_NAME = "croissant.json"
RECORDS_NAME = "clips.json"

_RESERVED_NAMES = {
    CARD_NAME,
    CONFIG_NAME,
    CONTACT_SHEET_NAME,
    CREDITS_NAME,
    CROISSANT_NAME,
    MANIFEST_NAME,
    RECORDS_NAME,
    RELEASE_NAME,
}


def get_shard_name(split: str, shard_index: int) -> str:
    """Return the relative path of a shard."""
    return f"shards/{split}-{shard_index:06d}.tar"


def get_coco_name(split: str) -> str:
    """Return the relative path of a split's COCO annotations."""
    return f"annotations/person_keypoints_{split}.json"


def is_reserved_name(name: str) -> bool:
    """Return whether readers treat a file at the relative path `name` as part of the release."""
    return name in _RESERVED_NAMES or name.startswith(("shards/", "annotations/"))
