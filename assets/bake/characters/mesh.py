"""A skinned triangle mesh whose vertices stay joined across texture seams."""

from dataclasses import dataclass

import bpy
import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

_PROTECTION_COST = 1e-5  # Of the order of a collapse's cost, in square metres.


@dataclass(frozen=True)
class Mesh:
    vertices: np.ndarray  # (V, 3)
    weights: np.ndarray  # (V, bones)
    triangles: np.ndarray  # (F, 3)
    uv: np.ndarray  # (F, 3, 2)

    def select_faces(self, faces: np.ndarray) -> "Mesh":
        """Return the submesh of `faces`, a mask or indices, without unused vertices."""
        vertex_indices, triangles = np.unique(self.triangles[faces], return_inverse=True)
        return Mesh(
            self.vertices[vertex_indices],
            self.weights[vertex_indices],
            triangles.reshape(-1, 3),
            self.uv[faces],
        )

    def compute_normals(self) -> np.ndarray:
        """Return the (V, 3) area-weighted unit vertex normals."""
        a, b, c = self.vertices[self.triangles.T]
        normal_sums = np.zeros_like(self.vertices)
        np.add.at(normal_sums, self.triangles, np.cross(b - a, c - a)[:, None])
        # Where faces lie back to back their normals cancel, so the direction is arbitrary.
        normal_sums[np.linalg.norm(normal_sums, axis=1) < 1e-12] = (0, 1, 0)
        return normal_sums / np.linalg.norm(normal_sums, axis=1, keepdims=True)

    def compute_edge_lengths(self) -> csr_array:
        """Return the symmetric (V, V) matrix of edge lengths in metres."""
        edges = np.stack([self.triangles, np.roll(self.triangles, 1, axis=1)], -1).reshape(-1, 2)
        start_indices, end_indices = np.unique(np.vstack([edges, edges[:, ::-1]]), axis=0).T
        lengths = (
            np.linalg.norm(self.vertices[start_indices] - self.vertices[end_indices], axis=1) + 1e-9
        )
        return coo_array(
            (lengths, (start_indices, end_indices)), shape=(len(self.vertices),) * 2
        ).tocsr()

    def label_components(self) -> np.ndarray:
        """Return the (F,) connected component of each triangle, by decreasing vertex count."""
        _, labels = connected_components(self.compute_edge_lengths())
        ranks = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
        return ranks[labels[self.triangles[:, 0]]]


def triangulate_quads(
    vertices: np.ndarray, weights: np.ndarray, quads: np.ndarray, quad_uv: np.ndarray
) -> Mesh:
    """Build a mesh from (Q, 4) vertex indices `quads` and their (Q, 4, 2) `quad_uv`."""
    triangle_corners = [[0, 1, 2], [0, 2, 3]]
    triangles = quads[:, triangle_corners].reshape(-1, 3)
    mesh = Mesh(vertices, weights, triangles, quad_uv[:, triangle_corners].reshape(-1, 3, 2))
    # MakeHuman stores a triangle as a quad with a repeated corner.
    return mesh.select_faces((triangles != np.roll(triangles, 1, axis=1)).all(axis=1))


def decimate_mesh(mesh: Mesh, triangle_count: int, protection_weights: np.ndarray) -> Mesh:
    """Apply quadric decimation. The (V,) `protection_weights`, 0 to 1, raise collapse costs."""
    if len(mesh.triangles) <= triangle_count:
        return mesh
    mesh_data = bpy.data.meshes.new("part")
    mesh_data.from_pydata(mesh.vertices.tolist(), [], mesh.triangles.tolist())
    mesh_data.uv_layers.new().data.foreach_set("uv", mesh.uv.ravel())
    for bone_index, weight_column in enumerate(mesh.weights.T):
        mesh_data.attributes.new(f"bone{bone_index}", "FLOAT", "POINT").data.foreach_set(
            "value", weight_column
        )
    mesh_object = bpy.data.objects.new("part", mesh_data)
    bpy.context.collection.objects.link(mesh_object)
    vertex_group = mesh_object.vertex_groups.new()
    for index, protection in enumerate(protection_weights):
        vertex_group.add([index], 1 - 0.9 * protection, "REPLACE")
    modifier = mesh_object.modifiers.new("decimate", "DECIMATE")
    modifier.ratio = triangle_count / len(mesh.triangles)
    modifier.use_collapse_triangulate = True
    modifier.vertex_group = vertex_group.name
    modifier.vertex_group_factor = _PROTECTION_COST
    evaluated_mesh = mesh_object.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    weight_columns = [
        evaluated_mesh.attributes[f"bone{bone_index}"].data
        for bone_index in range(mesh.weights.shape[1])
    ]
    decimated_mesh = Mesh(
        vertices=np.array([vertex.co for vertex in evaluated_mesh.vertices], float),
        weights=np.array(
            [[entry.value for entry in weight_column] for weight_column in weight_columns]
        ).T.clip(0),
        triangles=np.array([polygon.vertices for polygon in evaluated_mesh.polygons]),
        uv=np.array([corner.uv for corner in evaluated_mesh.uv_layers[0].data], float).reshape(
            -1, 3, 2
        ),
    )
    bpy.data.objects.remove(mesh_object)
    bpy.data.meshes.remove(mesh_data)
    return decimated_mesh.select_faces(np.arange(len(decimated_mesh.triangles)))
