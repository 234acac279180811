"""Reduces a Blender material to what every engine renders: a texture, colour and alpha mask."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...scene.backdrop import to_srgb
from ..images import MAX_TEXTURE_SIDE_PIXELS, read_pixels, to_srgb_uint8

# The colour input of each supported shader type, in order of preference.
_COLOUR_INPUTS = {"BSDF_PRINCIPLED": "Base Color", "BSDF_DIFFUSE": "Color", "EMISSION": "Color"}


@dataclass
class Material:
    """A diffuse material. `texture` is (H, W, 4) uint8 sRGB, and its alpha channel is a mask."""

    texture: np.ndarray = field(default_factory=lambda: np.full((1, 1, 4), 255, np.uint8))
    colour: np.ndarray = field(default_factory=lambda: np.ones(3))  # sRGB factors on the texture
    uv_map_name: str = ""  # "" selects the mesh's first UV map
    uv_transform: np.ndarray = field(default_factory=lambda: np.eye(2, 3))
    colour_attribute_name: str | None = None  # "" selects the mesh's first colour attribute
    missing_image_name: str | None = None

    @property
    def is_invisible(self) -> bool:
        return bool(self.texture[..., 3].max() < 128)


def read_material(blender_material: Any) -> Material:
    """Convert `blender_material`, or None. A procedural texture is replaced by the base colour."""
    if blender_material is None:
        return Material(colour=np.full(3, 0.8))
    nodes = _find_surface_nodes(blender_material)
    if not nodes:
        return Material(colour=to_srgb(np.array(blender_material.diffuse_color[:3])))
    shader = next(
        (node for shader_type in _COLOUR_INPUTS for node in nodes if node.type == shader_type), None
    )
    colour_socket = shader and shader.inputs[_COLOUR_INPUTS[shader.type]]
    colour_nodes = _find_colour_nodes(colour_socket, nodes)
    material, colour = Material(), np.ones(3)
    for node in colour_nodes:
        if node.type in {"VERTEX_COLOR", "ATTRIBUTE"}:
            material.colour_attribute_name = getattr(node, "layer_name", None) or ""
        elif getattr(node, "blend_type", "") == "MULTIPLY":
            factors = [
                socket.default_value[:3]
                for socket in node.inputs
                if socket.type == "RGBA" and not socket.is_linked
            ]
            colour *= np.prod(factors or [[1, 1, 1]], axis=0)
    image_node = _find_image_node(colour_nodes)
    has_texture = image_node is not None and _read_texture(image_node, material)
    if material.missing_image_name:
        colour *= 0.5
    elif colour_socket and not has_texture and material.colour_attribute_name is None:
        colour *= colour_socket.default_value[:3]
    material.colour = to_srgb(colour)
    material.texture[..., 3] = _read_alpha(nodes, shader, material, image_node)
    return material


def _find_surface_nodes(blender_material: Any) -> list[Any]:
    """Return the nodes upstream of the material's Surface output, in breadth-first order."""
    tree = blender_material.node_tree
    output_node = tree and (tree.get_output_node("ALL") or tree.get_output_node("EEVEE"))
    return list(_iterate_upstream_nodes(output_node.inputs["Surface"])) if output_node else []


def _find_colour_nodes(colour_socket: Any, surface_nodes: list[Any]) -> list[Any]:
    """Return the nodes that determine the diffuse colour."""
    if not colour_socket:
        return surface_nodes
    nodes = list(_iterate_upstream_nodes(colour_socket))
    # A toon shader receives its texture through a group input, or emits it over a black base.
    is_black = not nodes and not any(colour_socket.default_value[:3])
    if is_black or any(node.type == "GROUP_INPUT" for node in nodes):
        return surface_nodes
    return nodes


def _iterate_upstream_nodes(socket: Any) -> Iterator[Any]:
    """Yield the nodes upstream of `socket` in breadth-first order, descending into node groups."""
    queue = [link.from_node for link in socket.links]
    for node in queue:
        yield node
        group_nodes = node.node_tree.nodes if node.type == "GROUP" and node.node_tree else []
        sinks = [node, *(member for member in group_nodes if member.type == "GROUP_OUTPUT")]
        input_sockets = (input_socket for sink in sinks for input_socket in sink.inputs)
        links = (link for input_socket in input_sockets for link in input_socket.links)
        queue += [link.from_node for link in links if link.from_node not in queue]


def _find_image_node(nodes: list[Any]) -> Any:
    return next((node for node in nodes if node.type == "TEX_IMAGE" and node.image), None)


def _read_texture(image_node: Any, material: Material) -> bool:
    """Copy the image and UV mapping of `image_node` to `material`. Return False if unreadable."""
    try:
        material.texture = to_srgb_uint8(*read_pixels(image_node.image, MAX_TEXTURE_SIDE_PIXELS))
    except ValueError:
        image_path = image_node.image.filepath.replace("\\", "/")
        material.missing_image_name = image_path.rpartition("/")[2]
        return False
    for node in _iterate_upstream_nodes(image_node.inputs["Vector"]):
        if node.type == "UVMAP":
            material.uv_map_name = node.uv_map
        elif node.type == "MAPPING":
            material.uv_transform = _read_uv_transform(node)
    return True


def _read_uv_transform(mapping_node: Any) -> np.ndarray:
    """Return the affine transform (2, 3) that a Mapping node applies to UV coordinates."""
    translation, angles, scale = (
        np.array(mapping_node.inputs[name].default_value)
        for name in ("Location", "Rotation", "Scale")
    )
    cos, sin = np.cos(angles[2]), np.sin(angles[2])
    return np.column_stack([[[cos, -sin], [sin, cos]] * scale[:2], translation[:2]])


def _read_alpha(
    nodes: list[Any], shader: Any, material: Material, colour_node: Any
) -> np.ndarray | int:
    """Return the alpha of `material.texture`, 0 to 255, as an (H, W) array or a constant."""
    alpha_socket = shader and shader.inputs.get("Alpha")
    if alpha_socket is None:  # an unlit material mixes with a Transparent BSDF instead
        is_alpha_linked = colour_node and colour_node.outputs["Alpha"].is_linked
        is_masked = is_alpha_linked and any(node.type == "BSDF_TRANSPARENT" for node in nodes)
        return material.texture[..., 3] if is_masked else 255
    alpha_node = _find_image_node(list(_iterate_upstream_nodes(alpha_socket)))
    if alpha_node is None:
        # Some FBX exporters write alpha=0 for opaque materials.
        return 0 if not alpha_socket.is_linked and 0 < alpha_socket.default_value < 0.5 else 255
    is_same_image = colour_node and alpha_node.image.filepath == colour_node.image.filepath
    if is_same_image and material.missing_image_name:
        return 0  # without their mask, eyelash and hair cards would be opaque rectangles
    mask = Material()
    if not _read_texture(alpha_node, mask):
        return 255
    rows, columns = (
        np.arange(texel_count) * mask_texel_count // texel_count
        for texel_count, mask_texel_count in zip(
            material.texture.shape[:2], mask.texture.shape[:2], strict=True
        )
    )
    return mask.texture[rows][:, columns, 3 if alpha_node.outputs["Alpha"].is_linked else 0]
