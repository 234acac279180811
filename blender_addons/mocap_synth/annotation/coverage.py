"""The pixels that a projected triangle mesh covers, computed without a GPU.

Arrays hold a batch of T frames on their last axis, so that indexing them copies contiguous rows.
"""

import numpy as np

_MASK_BIT_COUNT = 32
_OCCLUDER_WEIGHT = 2**24  # exceeds the number of triangles that can cover one pixel


class Silhouette:
    """A scanline rasterizer of the union of `triangles` (3, F), minus occluders (mask (F,)).

    With every triangle oriented clockwise in the image, an edge between two triangles that face
    the same way cancels. The winding number of the remaining edges is the number of triangles
    that cover a pixel, so the cost grows with the contour, not with the area.
    """

    def __init__(self, triangles: np.ndarray, is_occluder: np.ndarray):
        self._triangles = triangles
        starts, ends = triangles.ravel().astype(np.int64), np.roll(triangles, -1, axis=0).ravel()
        keys = np.minimum(starts, ends) * 2**31 + np.maximum(starts, ends)
        order = np.argsort(keys)
        keys = keys[order]
        # Half-edges are paired. An edge with an odd number of triangles has one that is unpaired.
        ranks = np.arange(len(keys)) - np.searchsorted(keys, keys)
        pair_starts = np.flatnonzero(ranks % 2 == 0)
        is_paired = np.append(keys[1:], -1)[pair_starts] == keys[pair_starts]
        half_edges = order[[pair_starts, pair_starts + is_paired]]
        self._edges = np.array(np.divmod(keys[pair_starts], 2**31))
        self._edge_triangles = half_edges % triangles.shape[1]
        self._edge_signs = np.sign(ends - starts)[half_edges, None].astype(np.int8)
        self._edge_signs[1, ~is_paired] = 0
        self._is_occluder_edge = is_occluder[self._edge_triangles[0]]

    def measure_pixels(
        self, points: np.ndarray, is_drawn: np.ndarray, width: int, height: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the boxes (T, 4) and the counts (T,) of the visible pixels; zeros if none.

        `points` (2, V, T) are in pixels, and the mask `is_drawn` (F, T) selects the triangles.
        """
        frame_count = points.shape[2]
        edges, frames, multiplicities = self._find_contour(points, is_drawn)
        indices = self._edges.take(edges, axis=1) * frame_count + frames
        (x0, x1), (y0, y1) = points.reshape(2, -1).take(indices, axis=1)
        start_rows, end_rows = np.ceil([y0, y1]).clip(0, height).astype(int)
        first_rows, row_counts = np.minimum(start_rows, end_rows), np.abs(end_rows - start_rows)
        slopes = (x1 - x0) / np.where(row_counts, y1 - y0, 1)

        # A crossing of an edge with a row of pixel centres is packed into one integer, to sort it:
        # its index in the images (T, height, width + 1), then the index of its edge.
        crossing_edges = np.repeat(np.arange(len(edges)), row_counts)
        rows = (
            np.arange(len(crossing_edges))
            + (first_rows + row_counts - row_counts.cumsum())[crossing_edges]
        )
        x = (
            x0[crossing_edges]
            + (rows.astype(np.float32) - y0[crossing_edges]) * slopes[crossing_edges]
        )
        columns = np.ceil(x).clip(0, width).astype(int)
        edge_bit_count = len(edges).bit_length()
        keys = np.sort(
            ((frames[crossing_edges] * height + rows) * (width + 1) + columns) << edge_bit_count
            | crossing_edges
        )
        weights = np.sign(start_rows - end_rows) * multiplicities
        weights *= np.where(self._is_occluder_edge[edges], _OCCLUDER_WEIGHT, 1)
        # The crossings of each row sum to zero, so one cumulative sum covers all rows.
        windings, offsets = (
            weights[keys[:-1] & (2**edge_bit_count - 1)].cumsum(),
            keys >> edge_bit_count,
        )
        span_lengths = np.diff(offsets)
        spans = np.flatnonzero((windings > 0) & (windings < _OCCLUDER_WEIGHT) & (span_lengths > 0))
        return _measure_spans(offsets[spans], span_lengths[spans], (frame_count, height, width + 1))

    def _find_contour(
        self, points: np.ndarray, is_drawn: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the index, frame and signed multiplicity of each edge that does not cancel."""
        a, b, c = (points.take(corner, axis=1) for corner in self._triangles)
        b -= a
        c -= a
        areas = b[0] * c[1] - b[1] * c[0]
        orientations = ((areas > 0).view(np.int8) - (areas < 0).view(np.int8)) * is_drawn
        first, second = orientations.take(self._edge_triangles, axis=0) * self._edge_signs
        multiplicities = (first + second).ravel()
        indices = np.flatnonzero(multiplicities != 0)
        frame_count = points.shape[2]
        edges = indices // frame_count
        return edges, indices - edges * frame_count, multiplicities[indices]


def _measure_spans(
    offsets: np.ndarray, span_lengths: np.ndarray, shape: tuple[int, int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the boxes (T, 4) and areas (T,) of spans at sorted `offsets` in images of `shape`."""
    frame_count, height, width = shape
    bounds = np.searchsorted(offsets, np.arange(frame_count + 1) * height * width)
    is_visible = np.diff(bounds) > 0
    starts, ends = bounds[:-1][is_visible], bounds[1:][is_visible]
    boxes, areas = np.zeros((frame_count, 4)), np.zeros(frame_count)
    columns = offsets - offsets // width * width
    left, right = (
        np.minimum.reduceat(columns, starts),
        np.maximum.reduceat(columns + span_lengths, starts),
    )
    top, bottom = offsets[[starts, ends - 1]] // width % height
    boxes[is_visible] = np.column_stack([left - 0.5, top - 0.5, right - left, bottom + 1 - top])
    areas[is_visible] = np.add.reduceat(span_lengths, starts)
    return boxes, areas


def find_nearest_triangles(
    points: np.ndarray, triangles: np.ndarray, is_drawn: np.ndarray, pixels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the index (J, T) and depth (J, T) of the nearest triangle at `pixels` (2, J, T).

    `points` (3, V, T) are x, y and depth, and `triangles` (3, F) index them where `is_drawn`
    (F, T). As in the passes, a pixel is sampled at its centre. If nothing covers that, as on a limb
    that is narrower than a pixel, it is sampled at the exact position. No triangle gives -1 and 0.
    """
    frame_count = points.shape[2]
    centres = np.floor(pixels + 0.5)
    pixel_indices, triangle_indices, frames = _find_candidates(points, triangles, is_drawn, centres)
    corners = triangles.take(triangle_indices, axis=1) * frame_count + frames
    corner_points = points.reshape(3, -1).take(corners, axis=1)
    sample_indices = pixel_indices * frame_count + frames
    nearest_triangles, depths = np.full(pixels[0].size, -1), np.zeros(pixels[0].size)
    for samples in (centres, pixels):
        pending_indices = np.flatnonzero(nearest_triangles[sample_indices] < 0)
        positions = samples.reshape(2, 1, -1).take(sample_indices[pending_indices], axis=2)
        dx, dy = corner_points[:2].take(pending_indices, axis=2) - positions.astype(np.float32)
        areas = dx[[1, 2, 0]] * dy[[2, 0, 1]] - dx[[2, 0, 1]] * dy[[1, 2, 0]]
        is_inside = ((areas >= 0).all(0) | (areas <= 0).all(0)) & (areas.sum(0) != 0)
        hit_indices, areas = pending_indices[is_inside], areas[:, is_inside]
        hit_depths = areas.sum(0) / (areas / corner_points[2][:, hit_indices]).sum(0)
        order = np.argsort(hit_depths)
        hit_samples, first_indices = np.unique(
            sample_indices[hit_indices[order]], return_index=True
        )
        nearest_triangles[hit_samples] = triangle_indices[hit_indices[order[first_indices]]]
        depths[hit_samples] = hit_depths[order[first_indices]]
    return nearest_triangles.reshape(-1, frame_count), depths.reshape(-1, frame_count)


def _find_candidates(
    points: np.ndarray, triangles: np.ndarray, is_drawn: np.ndarray, centres: np.ndarray
) -> np.ndarray:
    """Return the pixel, triangle and frame indices (3, N) of pixels in triangle bounds."""
    frame_count, frames = points.shape[2], np.arange(points.shape[2])
    # Coordinates are clamped to a grid of pixels, which spans the points up to a maximum size.
    origins = np.floor(points[:2].min((1, 2), keepdims=True)).clip(-4096, 4096)
    grid_size = int(np.clip((points[:2].max((1, 2), keepdims=True) - origins).max(), 0, 16384)) + 2
    point_cells, pixel_cells = (
        (values + (0.5 - origins)).clip(0, grid_size - 1).astype(np.int32) * frame_count + frames
        for values in (points[:2], centres)
    )
    candidates = []
    for start in range(0, centres.shape[1], _MASK_BIT_COUNT):
        cells = pixel_cells[:, start : start + _MASK_BIT_COUNT]
        bits = np.uint32(1) << np.arange(cells.shape[1], dtype=np.uint32)
        # Per axis, bit j of a point's two masks is set if it is >=, or <=, pixel j's position.
        # A bounding box overlaps the pixel if each mask has the bit at some corner.
        box_masks = is_drawn * bits.sum(dtype=np.uint32)
        for axis in range(2):
            mask_table = np.zeros((grid_size, frame_count), np.uint32)
            np.bitwise_or.at(mask_table.ravel(), cells[axis], bits[:, None])
            for step in (1, -1):
                masks = np.bitwise_or.accumulate(mask_table[::step])[::step].take(point_cells[axis])
                a, b, c = (masks.take(corner, axis=0) for corner in triangles)
                box_masks &= a | b | c
        indices = np.flatnonzero(box_masks != 0)
        pairs = np.flatnonzero(bits[:, None] & box_masks.take(indices) != 0)
        pixel_indices, positions = np.divmod(pairs, max(len(indices), 1))
        candidates.append([start + pixel_indices, *np.divmod(indices[positions], frame_count)])
    return np.hstack(candidates)
