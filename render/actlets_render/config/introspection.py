"""Descriptions of the config's keys and allowed values, derived from its JSON schema."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from .schema import RenderConfig

type SchemaNode = dict[str, Any]

_BOUND_PHRASES = {
    "minimum": "at least",
    "exclusiveMinimum": "above",
    "maximum": "at most",
    "exclusiveMaximum": "below",
}


def list_section_keys(section_path: Sequence[str]) -> list[str]:
    """Return the keys of the section at `section_path`, such as ["camera"]. A leaf has none."""
    return [key for node in _find_nodes(section_path) for key in node.get("properties", ())]


def describe_allowed_values(key_path: Sequence[str]) -> str:
    """Return the bounds or the choices of the key at `key_path`, or "" if it has neither."""
    for node in _find_nodes(key_path):
        if "enum" in node:
            return ", ".join(f"`{choice}`" for choice in node["enum"])
        if node.get("type") == "boolean":
            return "`true`, `false`"
        if {"minimum", "maximum"} <= node.keys():
            return f"{node['minimum']:g} to {node['maximum']:g}"
        bounds = [
            f"{phrase} {node[key]:g}" for key, phrase in _BOUND_PHRASES.items() if key in node
        ]
        if bounds:
            return " and ".join(bounds)
    return ""


@cache
def _get_json_schema() -> SchemaNode:
    return RenderConfig.model_json_schema()


def _find_nodes(key_path: Sequence[str]) -> list[SchemaNode]:
    """Return the schema nodes that describe the value at `key_path`."""
    nodes = [_get_json_schema()]
    for key in key_path:
        children = (
            node.get("properties", {}).get(key) or node.get("additionalProperties")
            for node in nodes
        )
        nodes = [node for child in children if child for node in _expand_node(child)]
    return nodes


def _expand_node(node: SchemaNode) -> Iterator[SchemaNode]:
    """Yield `node`, and recursively its referenced definition, alternatives and item types."""
    yield node
    children = [*node.get("anyOf", ()), *node.get("prefixItems", ())]
    if "items" in node:
        children.append(node["items"])
    if "$ref" in node:
        children.append(_get_json_schema()["$defs"][node["$ref"].rpartition("/")[2]])
    for child in children:
        yield from _expand_node(child)
