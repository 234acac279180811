"""The clipping distances of the camera, for every engine."""

NEAR_CLIP_METRES = 0.05
FAR_CLIP_METRES = 2000.0
