"""The viewer and the reports, opened from files in headless Chromium."""

import json
import re

import pytest

from actlets_common.parallel.local_executor import LocalExecutor
from actlets_recognition.evaluation.protocols import open_protocol
from actlets_recognition.evaluation.report import write_report
from actlets_recognition.evaluation.runner import evaluate_protocol
from actlets_render.viewer.page import view_dataset
from actlets_training.train import train_bank
from tests.support.fake_channels import FirstFrameChannel, write_noise_clip
from tests.support.marker_datasets import (
    MARKUP,
    SPECIAL_CHARACTER_NAME,
    write_marker_dataset,
)
from tests.support.synthetic_datasets import write_synthetic_dataset
from tests.support.viewer_pages import wait_for_frame

NARROW_WIDTH_PIXELS = 320
LONG_NAME = "a_very_long_name_that_contains_no_line_break_opportunity_at_all"


@pytest.fixture(scope="module")
def viewer_path(tmp_path_factory):
    """The viewer's page, after a move to a directory whose name has special characters."""
    directory = tmp_path_factory.mktemp("viewer")
    page_path = view_dataset(write_marker_dataset(directory / LONG_NAME)).page
    return page_path.parent.rename(directory / SPECIAL_CHARACTER_NAME) / page_path.name


def get_card_titles(page):
    return page.locator(".card b").all_text_contents()


def measure_horizontal_overflow(page):
    return page.evaluate("document.documentElement.scrollWidth - innerWidth")


def expand_all_details(page):
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")


def test_filters_apply_to_gallery_and_coverage(open_page, viewer_path):
    page = open_page(viewer_path)
    page.select_option("[name=view]", "left")
    assert get_card_titles(page) == ["slow walk", "SmallJump"]
    page.select_option("[name=background]", "city")
    assert get_card_titles(page) == ["SmallJump"]
    assert page.inner_text("#description") == "SmallJump"
    page.click("#clear")
    page.keyboard.type("/WALK s\n")
    assert get_card_titles(page) == ["slow walk"]
    page.fill("[name=text]", "swim")
    assert page.inner_text("#notice").startswith("No clip matches")
    page.fill("[name=text]", "walk")
    page.click("#show-coverage")
    assert page.inner_text(".bar[title=anna]").split() == ["anna", "2"]
    assert page.inner_text(".bar[title='left wrist']").endswith("75.0%")
    page.click(".bar[title=forest]")
    page.wait_for_selector("#count:has-text('1 of 4 clips · 40 frames')")


def test_viewer_escapes_names_and_fits_a_narrow_screen(open_page, viewer_path):
    page = open_page(viewer_path, width=NARROW_WIDTH_PIXELS)
    page.fill("[name=text]", "cafe")
    page.select_option("[name=character]", SPECIAL_CHARACTER_NAME)
    page.keyboard.press("Enter")
    wait_for_frame(page, 0)
    page.click("#next-frame")
    page.wait_for_url("**frame=1")
    page.reload()
    wait_for_frame(page, 1)
    assert get_card_titles(page) == [page.inner_text("#description")] == [MARKUP]
    assert json.loads(page.text_content("#record"))["id"] == SPECIAL_CHARACTER_NAME
    expand_all_details(page)
    assert measure_horizontal_overflow(page) == 0
    page.keyboard.press("c")
    assert page.is_visible("#coverage")
    assert measure_horizontal_overflow(page) == 0


def test_gallery_is_paginated_and_tracks_load_on_demand(open_page, tmp_path):
    directory = write_marker_dataset(tmp_path / "data")
    template_record = json.loads((directory / "manifest.jsonl").read_text().splitlines()[0])
    with (directory / "manifest.jsonl").open("w") as manifest:
        for index in range(50):
            for suffix in (".mp4", ".npz"):
                link_path = directory / "clips" / f"{index}{suffix}"
                link_path.hardlink_to(link_path.with_stem("07_01"))
            record = template_record | {"id": str(index), "description": f"n{index}"}
            print(json.dumps(record), file=manifest)
    page_path = view_dataset(directory).page
    asset_keys = re.findall(r'"key": "(\w+)"', page_path.read_text(encoding="utf-8"))
    assert len(asset_keys) == 50
    for asset_key in asset_keys[:47] + asset_keys[49:]:
        (
            page_path.parent / "clips" / f"{asset_key}.js"
        ).unlink()  # A request for it would fail the test.
    page = open_page(page_path, "#clip=47")
    assert len(get_card_titles(page)) == 48
    page.keyboard.press("n")
    wait_for_frame(page, 0)
    assert get_card_titles(page) == ["n48", "n49"]


def test_evaluation_report_escapes_names_and_fits_a_narrow_screen(open_page, tmp_path):
    for index in range(18):
        label = [SPECIAL_CHARACTER_NAME, LONG_NAME, "wave"][index % 3]
        write_noise_clip(tmp_path / LONG_NAME / label / f"{LONG_NAME}{index}", index)
    protocol = open_protocol("folder", tmp_path / LONG_NAME)
    evaluation = evaluate_protocol(protocol, [FirstFrameChannel()], LocalExecutor(1), cache=False)
    write_report(evaluation, tmp_path / "results")
    page = open_page(tmp_path / "results" / "report.html", width=NARROW_WIDTH_PIXELS)
    assert SPECIAL_CHARACTER_NAME in page.locator(".accuracy td").all_text_contents()
    assert page.locator(".misclassifications img").count()
    assert measure_horizontal_overflow(page) == 0


def test_training_report_escapes_names_and_fits_a_narrow_screen(open_page, tmp_path):
    directory = write_synthetic_dataset(tmp_path / LONG_NAME, 3, 45, prefix=SPECIAL_CHARACTER_NAME)
    result = train_bank(directory, tmp_path / "a.bank", recipe="paper", workers=1)
    page = open_page(result.report, width=NARROW_WIDTH_PIXELS)
    title = page.locator("figure img").first.get_attribute("title")
    assert title.startswith(SPECIAL_CHARACTER_NAME)
    expand_all_details(page)
    assert measure_horizontal_overflow(page) == 0
