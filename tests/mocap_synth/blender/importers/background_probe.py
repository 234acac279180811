"""Runs inside Blender."""

import numpy as np


def load_backgrounds(directory):
    """Save the pixels of each image in `directory`, top row first, and the panorama flags."""
    from mocap_synth.blender.importers.backgrounds import load_background_image

    arrays = {
        path.name: load_background_image(str(path), None).pixels[::-1, :, :3]
        for path in directory.iterdir()
    }
    path = str(directory / "wide.png")
    arrays["is_panorama"] = [
        load_background_image(path, None, is_photo).is_panorama for is_photo in (False, True)
    ]
    np.savez(directory / "results.npz", **arrays)
