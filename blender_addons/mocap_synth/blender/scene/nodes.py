"""Builds shader node trees from Python expressions."""

from typing import Any

import numpy as np

from .. import compat
from ..images import create_image

_LAYOUT_COLUMN_COUNT = 6


class NodeBuilder:
    """Replaces the nodes of a material or a world. An input is an output socket or a constant."""

    def __init__(self, owner: Any):
        self._tree = compat.ensure_node_tree(owner)
        self._tree.nodes.clear()

    def add_node(self, node_type: str, *inputs: Any, **properties: Any) -> Any:
        """Add a ShaderNode`node_type`, connect `inputs` in socket order, and return its outputs."""
        row, column = divmod(len(self._tree.nodes), _LAYOUT_COLUMN_COUNT)
        node = self._tree.nodes.new(f"ShaderNode{node_type}")
        node.location = 300 * column, -320 * row
        for name, value in properties.items():
            setattr(node, name, value)
        for socket, value in zip(node.inputs, inputs, strict=False):
            if hasattr(value, "is_output"):
                self._tree.links.new(value, socket)
            else:
                socket.default_value = np.asarray(value).tolist()
        return node.outputs

    def add_math(self, operation: str, *inputs: Any) -> Any:
        """Add a scalar Math node, and return its output."""
        return self.add_node("Math", *inputs, operation=operation)[0]

    def add_vector_math(self, operation: str, *inputs: Any) -> Any:
        """Add a Vector Math node, and return the vector or scalar output of `operation`."""
        is_scalar = operation in ("DOT_PRODUCT", "LENGTH")
        return self.add_node("VectorMath", *inputs, operation=operation)[int(is_scalar)]

    def add_mix(self, weight: Any, start: Any, end: Any) -> Any:
        """Add nodes for `start + (end - start) * weight`, of vectors or colours."""
        difference = self.add_vector_math("SUBTRACT", end, start)
        return self.add_vector_math("MULTIPLY_ADD", difference, weight, start)

    def add_matrix_product(self, matrix: np.ndarray, vector: Any) -> list[Any]:
        """Add nodes for `matrix @ vector`, and return one output per row of `matrix` (N, 3)."""
        return [self.add_vector_math("DOT_PRODUCT", vector, row) for row in matrix]

    def add_image_texture(self, name: str, pixels: np.ndarray, uv: Any = None) -> Any:
        """Add a texture of uint8 sRGB `pixels` (H, W, 4), and return its colour and alpha outputs.

        `uv` defaults to the UV map of the mesh.
        """
        inputs = () if uv is None else (uv,)
        return self.add_node("TexImage", *inputs, image=create_image(name, pixels, "sRGB"))
