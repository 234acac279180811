"""Tone mapping from HDR to standard dynamic range."""

from functools import cache

import numpy as np

# FFmpeg's enum values for the transfer functions of BT.2100.
_PQ, _HLG = 16, 18
# Relative luminance above which highlights are compressed.
_KNEE_POINT = 0.6


@cache
def build_tone_map(transfer_function: int) -> np.ndarray | None:
    """Build a (256,) uint8 lookup table from HDR to SDR values. Return None for SDR input.

    `transfer_function` is a frame's `color_trc`.
    """
    signal = np.linspace(0, 1, 256)
    # `luminance` is 1 at the reference white of BT.2408.
    if transfer_function == _PQ:
        signal_root = signal ** (1 / 78.84375)
        nits = (
            1e4
            * (np.maximum(signal_root - 0.8359375, 0) / (18.8515625 - 18.6875 * signal_root))
            ** 6.27739
        )
        luminance = nits / 203
    elif transfer_function == _HLG:
        upper_segment = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        luminance = (np.where(signal <= 0.5, signal**2 / 3, upper_segment) / 0.265) ** 1.2
    else:
        return None
    headroom = 1 - _KNEE_POINT
    highlight_luminance = _KNEE_POINT + headroom * np.tanh((luminance - _KNEE_POINT) / headroom)
    compressed_luminance = np.where(luminance < _KNEE_POINT, luminance, highlight_luminance)
    return np.rint(255 * compressed_luminance ** (1 / 2.4)).astype(np.uint8)
