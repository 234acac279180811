"""Procedural floor textures: tileable (S, S, 3) images in linear RGB; S is CANVAS_PIXELS."""

import cv2
import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree

TILE_METRES = 4.0
TILE_PIXELS = 512
CANVAS_PIXELS = 2 * TILE_PIXELS  # Supersampled for anti-aliasing.
PIXELS_PER_METRE = CANVAS_PIXELS / TILE_METRES
Y_METRES, X_METRES = np.indices((CANVAS_PIXELS, CANVAS_PIXELS)) / PIXELS_PER_METRE


def generate_noise(rng: Generator, feature_metres: float) -> np.ndarray:
    """Return (S, S) band-pass noise of unit variance."""
    frequency = np.hypot(np.fft.fftfreq(CANVAS_PIXELS)[:, None], np.fft.rfftfreq(CANVAS_PIXELS))
    frequency *= 2 * feature_metres * PIXELS_PER_METRE
    spectrum = np.fft.rfft2(rng.standard_normal((CANVAS_PIXELS, CANVAS_PIXELS)))
    noise_field = np.fft.irfft2(spectrum * frequency * np.exp(-(frequency**2)))
    return noise_field / noise_field.std()


def generate_mottling(rng: Generator, strengths: dict[float, float]) -> np.ndarray:
    """Return a (S, S, 1) brightness factor from {feature size in metres: strength}."""
    noise_field = sum(
        strength * generate_noise(rng, feature_metres)
        for feature_metres, strength in strengths.items()
    )
    return np.exp(noise_field)[..., None]


def apply_ramp(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """Map (S, S) `values` linearly from [`low`, `high`] to an (S, S, 1) array clipped to [0, 1]."""
    return np.clip((values - low) / (high - low), 0, 1)[..., None]


def blend_colour(
    image: np.ndarray, colour: tuple[float, float, float], opacity: np.ndarray
) -> np.ndarray:
    return image * (1 - opacity) + np.array(colour) * opacity


def shade_height_map(height_map: np.ndarray, strength: float) -> np.ndarray:
    """Return the brightness factor of a (S, S, 1) height map lit from one corner."""
    height_map = gaussian_filter(height_map, (1, 1, 0), mode="wrap")
    return np.exp(
        strength * (np.roll(height_map, (-1, -1), (0, 1)) - np.roll(height_map, (1, 1), (0, 1)))
    )


def sample_tints(
    rng: Generator, labels: np.ndarray, brightness_deviation: float, warmth_deviation: float
) -> np.ndarray:
    """Return a (S, S, 3) colour factor that is constant in each region of `labels`."""
    brightness_noise, warmth_noise = rng.standard_normal((2, labels.max() + 1, 1))
    return np.exp(
        brightness_deviation * brightness_noise + warmth_deviation * warmth_noise * [1, 0, -1]
    )[labels]


def generate_cells(
    rng: Generator, cell_count: int, distortion_metres: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return each pixel's distorted Voronoi cell, and its distance in metres to the cell's edge."""
    tree = KDTree(rng.uniform(0, TILE_METRES, (cell_count, 2)), boxsize=TILE_METRES)
    points = [
        axis + distortion_metres * (generate_noise(rng, 0.05) + 4 * generate_noise(rng, 0.3))
        for axis in (X_METRES, Y_METRES)
    ]
    distances, cell_indices = tree.query(np.dstack(points) % TILE_METRES, k=2)
    return cell_indices[..., 0], (distances[..., 1] - distances[..., 0]) / 2


def scatter_shapes(
    image: np.ndarray, rng: Generator, outline: np.ndarray, colours: np.ndarray
) -> None:
    """Draw the complex polygon `outline` (metres) once per colour, with a random pose and scale."""
    wrap_offsets = CANVAS_PIXELS * np.array([(0, 0), (0, 1), (1, 0), (1, 1)])
    for colour in colours.tolist():
        similarity_transform = rng.uniform(0.5, 1) * np.exp(2j * np.pi * rng.random())
        points = (outline * similarity_transform * PIXELS_PER_METRE).view(float).reshape(-1, 2)
        points += rng.uniform(0, CANVAS_PIXELS, 2) - points.min(axis=0)
        for offset in wrap_offsets if points.max() >= CANVAS_PIXELS - 1 else wrap_offsets[:1]:
            cv2.fillConvexPoly(image, np.rint(points - offset).astype(np.int32), colour)


def build_ellipse(length_metres: float, width_metres: float) -> np.ndarray:
    """Return the (8,) complex vertices of an ellipse, in metres."""
    angles = np.linspace(0, 2 * np.pi, 8, endpoint=False)
    return (length_metres * np.cos(angles) + 1j * width_metres * np.sin(angles)) / 2


def sample_colours(
    rng: Generator,
    colour_count: int,
    palette: list[tuple[float, float, float]],
    log_deviation: float,
) -> np.ndarray:
    """Return (`colour_count`, 3) colours from `palette`, with log-normal brightness."""
    return rng.choice(palette, colour_count) * np.exp(
        log_deviation * rng.standard_normal((colour_count, 1))
    )


def generate_asphalt(rng: Generator) -> np.ndarray:
    image = np.ones(3) * generate_mottling(rng, {0.008: 0.26, 0.025: 0.09, 0.1: 0.05, 0.4: 0.04})
    scatter_shapes(
        image, rng, build_ellipse(0.02, 0.013), sample_colours(rng, 5000, [(1.8, 1.75, 1.6)], 0.3)
    )
    _, edge_distances = generate_cells(rng, 26, distortion_metres=0.007)
    crack_mask = apply_ramp(edge_distances, 0.007, 0.002) * apply_ramp(
        generate_noise(rng, 0.6), -0.2, 0.9
    )
    stain_mask = apply_ramp(generate_noise(rng, 0.22) + 0.35 * generate_noise(rng, 0.04), 1.5, 3)
    return image * (1 - 0.55 * crack_mask) * (1 - 0.25 * stain_mask)


def generate_paving(
    rng: Generator,
    stone_labels: np.ndarray,
    edge_distances: np.ndarray,
    brightness_deviation: float,
) -> np.ndarray:
    """Shade paving stones from per-pixel labels and distances in metres to the stone's edge."""
    stone_coverage = apply_ramp(edge_distances + 0.0012 * generate_noise(rng, 0.03), 0.002, 0.009)
    wear_factor = generate_mottling(rng, {0.01: 0.1, 0.035: 0.07, 0.12: 0.05, 0.45: 0.04})
    image = sample_tints(rng, stone_labels, brightness_deviation, warmth_deviation=0.035) * (
        0.42 + 0.58 * stone_coverage
    )
    return image * wear_factor * shade_height_map(stone_coverage, 0.2)


def generate_herringbone(rng: Generator) -> np.ndarray:
    bricks_per_tile = 36  # Brick widths in a tile: the pattern repeats every four.
    column, x = np.divmod(X_METRES * bricks_per_tile / TILE_METRES, 1)
    row, y = np.divmod(Y_METRES * bricks_per_tile / TILE_METRES, 1)
    half_index = (column - row) % 4  # The left, right, lower and upper half of a brick.
    edge_distances = np.min(
        [
            x + (half_index == 1),
            1 - x + (half_index == 0),
            y + (half_index == 2),
            1 - y + (half_index == 3),
        ],
        0,
    )
    brick_labels = (row - (half_index == 2)) % bricks_per_tile * bricks_per_tile + (
        column - (half_index == 1)
    ) % bricks_per_tile
    return generate_paving(
        rng,
        brick_labels.astype(int),
        edge_distances * TILE_METRES / bricks_per_tile,
        brightness_deviation=0.13,
    )


def generate_flagstones(rng: Generator) -> np.ndarray:
    def partition_axis(
        coordinates: np.ndarray, interval_count: int, offset_metres: float
    ) -> tuple[np.ndarray, np.ndarray]:
        boundaries = np.cumsum([0, *rng.uniform(0.65, 1.35, interval_count)])
        boundaries *= TILE_METRES / boundaries[-1]
        coordinates = (coordinates + offset_metres) % TILE_METRES
        index = np.searchsorted(boundaries, coordinates, side="right") - 1
        return index, np.minimum(
            coordinates - boundaries[index], boundaries[index + 1] - coordinates
        )

    row_count, stones_per_row = 11, 7
    row, edge_distances = partition_axis(
        Y_METRES + 0.002 * generate_noise(rng, 0.2), row_count, 0.1
    )
    stone_labels = row * stones_per_row
    x = X_METRES + 0.003 * generate_noise(rng, 0.2)
    for index in range(row_count):
        is_in_row = row == index
        stone_index, edge_distance = partition_axis(
            x[is_in_row], stones_per_row, rng.uniform(0.1, TILE_METRES)
        )
        stone_labels[is_in_row] += stone_index
        edge_distances[is_in_row] = np.minimum(edge_distances[is_in_row], edge_distance)
    return generate_paving(rng, stone_labels, edge_distances, brightness_deviation=0.11)


def generate_gravel(rng: Generator) -> np.ndarray:
    pebble_labels, edge_distances = generate_cells(rng, 11000, distortion_metres=0.001)
    height_map = apply_ramp(edge_distances, 0, 0.012)
    image = (
        sample_tints(rng, pebble_labels, 0.38, warmth_deviation=0.08)
        * (0.35 + height_map)
        * shade_height_map(height_map, 0.7)
    )
    soil_mask = apply_ramp(generate_noise(rng, 0.4) + 0.6 * generate_noise(rng, 0.07), -0.4, 2.6)
    image = blend_colour(image, (1.25, 1.05, 0.85), 0.85 * soil_mask) * generate_mottling(
        rng, {0.01: 0.15, 0.3: 0.06}
    )
    scatter_shapes(
        image, rng, build_ellipse(0.16, 0.006), sample_colours(rng, 90, [(1.3, 0.9, 0.55)], 0.5)
    )
    leaf_palette = [(3.0, 1.6, 0.7), (2.3, 1.0, 0.45), (3.0, 2.3, 1.2), (1.2, 0.7, 0.4)]
    scatter_shapes(
        image, rng, build_ellipse(0.08, 0.04), sample_colours(rng, 700, leaf_palette, 0.3)
    )
    return image


def generate_grass(rng: Generator) -> np.ndarray:
    image = np.full((CANVAS_PIXELS, CANVAS_PIXELS, 3), (0.45, 0.38, 0.4))
    blade_palette = [
        (0.8, 1.0, 0.8),
        (0.9, 1.1, 0.8),
        (1.1, 1.1, 1.0),
        (0.6, 0.75, 0.7),
        (1.9, 1.5, 2.2),
    ]
    scatter_shapes(
        image, rng, build_ellipse(0.08, 0.004), sample_colours(rng, 70000, blade_palette, 0.45)
    )
    dry_grass_mask = apply_ramp(generate_noise(rng, 0.3) + 0.7 * generate_noise(rng, 0.06), 0, 3)
    return (
        image
        * (1 + dry_grass_mask * [0.7, 0.25, 0.6])
        * generate_mottling(rng, {0.04: 0.2, 0.12: 0.15, 0.4: 0.08})
    )
