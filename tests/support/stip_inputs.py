"""Synthetic input and dense SciPy reference filters for the interest point tests."""

import numpy as np
from scipy import ndimage


def make_smooth_noise(shape, seed=0, sigma=2.0):
    """Create Gaussian-filtered uint8 noise of `shape` that spans the grey levels."""
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), sigma)
    return np.clip(128 + 50 * noise / noise.std(), 0, 255).astype(np.uint8)


def smooth_volume(volume, sigma2, tau2):
    """Filter a (T, H, W) volume with spatial variance `sigma2` and temporal variance `tau2`."""
    radii = [int(3 * tau2**0.5), *[round(4 * sigma2**0.5)] * 2]
    sigmas = np.sqrt([tau2, sigma2, sigma2])
    return ndimage.gaussian_filter(volume, sigmas, mode="nearest", radius=radii)


def compute_dense_gradients(frames, sigma2, tau2):
    """Compute STIP's scale-normalized (dx, dy, dt) at every pixel of (T, H, W) `frames`."""
    volume = smooth_volume(np.array(frames) / 255, sigma2, tau2)
    dx, dy = (
        np.array([ndimage.sobel(frame, axis, mode="nearest") for frame in volume]) * sigma2**0.5 / 2
        for axis in (1, 0)
    )
    return dx, dy, np.gradient(volume, axis=0) * tau2**0.5


def stack_coordinates(stips):
    """Return the (N, 5) columns y, x, t, sigma2 and tau2."""
    return np.column_stack((stips.y, stips.x, stips.t, stips.sigma2, stips.tau2))
