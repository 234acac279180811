"""Assertions and measurements on the viewer's page, in Chromium or Firefox."""

import cv2
import numpy as np
import pytest

from tests.support.marker_datasets import FIRST_OCCLUDED_FRAME, WIDTH, get_wrist_position


def load_url(page, url, width=1100, height=800):
    """Load `url` as a new document, even if only its fragment differs from the current URL."""
    page.goto("about:blank")
    page.set_viewport_size({"width": width, "height": height})
    page.goto(url)
    return page


def get_property(page, selector, name):
    return page.evaluate(f"document.querySelector({selector!r}).{name}")


def wait_for_frame(page, frame_index):
    page.wait_for_function(f"document.querySelector('#overlay').dataset.frame === '{frame_index}'")


def _compute_mask_centre(mask):
    positions = np.argwhere(mask)[:, ::-1]
    return (positions.min(axis=0) + positions.max(axis=0) + 1) / 2


def locate_marker_and_joint(page):
    """Return the marker's and the joint's centres in video pixels, and if the joint is filled."""
    box = get_property(page, "#viewport", "getBoundingClientRect().toJSON()")
    png = page.screenshot(clip={key: box[key] for key in ("x", "y", "width", "height")})
    blue, green, red = cv2.split(cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR))
    marker_mask, joint_mask = (green > 128) & (red < 100), (red > 200) & (blue < 60)
    marker_centre, joint_centre = map(_compute_mask_centre, (marker_mask, joint_mask))
    x, y = joint_centre.astype(int)
    scale = WIDTH / red.shape[1]
    return marker_centre * scale - 0.5, joint_centre * scale - 0.5, joint_mask[y, x]


def assert_frame_is_displayed(page, frame_index):
    """Check the pixels of a marker clip and of its overlay. Trails must be off."""
    wait_for_frame(page, frame_index)
    marker, joint, is_filled = locate_marker_and_joint(page)
    assert marker == pytest.approx(np.add(get_wrist_position(frame_index), 0.5), abs=0.5)
    assert joint == pytest.approx(marker, abs=0.35)
    assert is_filled == (frame_index < FIRST_OCCLUDED_FRAME)
