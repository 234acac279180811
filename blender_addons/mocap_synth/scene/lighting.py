"""Lighting estimated from the background: one directional sun, and sky and ground ambient light."""

from dataclasses import dataclass

import numpy as np

from ..math.rotations import UP, build_rotation, normalize_vectors
from ..spec import LightSpec
from .backdrop import Backdrop

LUMA = np.array([0.2126, 0.7152, 0.0722])

_SUN_ELEVATION_RANGE = np.radians([35, 70])  # a lower sun casts its shadow outside the frame
_SUN_FRACTION_RANGE = (0.4, 0.6)  # of the light: an overcast scene also needs a contact shadow
_TINT_STRENGTH = 0.35  # the fraction of a light's colour cast that remains after white balance
_INTENSITY = 1.25


@dataclass(frozen=True)
class Lighting:
    """Light colours (3,) are linear RGB, as reflected by a white surface that faces the source."""

    sun_direction: np.ndarray  # (3,) unit vector towards the sun
    sun: np.ndarray
    sky: np.ndarray
    ground: np.ndarray
    backdrop_gain: np.ndarray  # (3,) multiplies the background's colours

    @property
    def floor_irradiance(self) -> np.ndarray:
        """The linear RGB light (3,) on the unshadowed floor."""
        return self.sky + self.sun * self.sun_direction[2]


def plan_lighting(spec: LightSpec, backdrop: Backdrop) -> Lighting:
    """Estimate the lights from the radiance of `backdrop`, and adjust them by `spec`."""
    radiance = backdrop.image.radiance
    height, width = radiance.shape[:2]
    elevations = ((np.arange(height) + 0.5) / height - 0.5)[:, None] * np.pi
    azimuths = (0.5 - (np.arange(width) + 0.5) / width) * 2 * np.pi
    flux = radiance * np.cos(elevations)[..., None] + 1e-6
    sky_flux, ground_flux = flux[height // 2 :], flux[: height // 2]

    luminance = sky_flux @ LUMA
    is_sun = luminance >= np.quantile(luminance, 0.97)
    weights = luminance * is_sun
    mean_elevation = (weights * elevations[height // 2 :]).sum() / weights.sum()
    elevation = np.clip(mean_elevation, *_SUN_ELEVATION_RANGE)
    sun_fraction = np.clip(weights.sum() / luminance.sum(), *_SUN_FRACTION_RANGE)
    if backdrop.image.is_panorama:
        azimuth = np.angle((weights * np.exp(1j * azimuths)).sum())
        heading = backdrop.projector.T @ np.array([np.cos(azimuth), np.sin(azimuth), 0])
    else:  # a photo does not contain its light source: assume 0.7 radians from the camera's azimuth
        heading = build_rotation(UP, 0.7) @ normalize_vectors(backdrop.centre * [1, 1, 0])
    sun_direction = np.cos(elevation) * heading + np.sin(elevation) * UP

    gain = spec.brightness * np.exp(spec.warmth * np.array([0.25, 0, -0.35]))
    return Lighting(
        sun_direction=build_rotation(UP, np.radians(spec.sun_rotation)) @ sun_direction,
        sun=_INTENSITY * gain * sun_fraction * _compute_tint(sky_flux[is_sun].sum(0)),
        sky=_INTENSITY * gain * (1 - sun_fraction) * 1.4 * _compute_tint(sky_flux.sum((0, 1))),
        ground=_INTENSITY * gain * 0.3 * _compute_tint(ground_flux.sum((0, 1))),
        backdrop_gain=gain,
    )


def _compute_tint(colour: np.ndarray) -> np.ndarray:
    return 1 + _TINT_STRENGTH * (colour / (colour @ LUMA) - 1)
