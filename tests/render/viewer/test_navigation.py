"""The links of the coverage tab, and URL fragments that are stale or malformed."""

import json
import random
import re
from itertools import product
from urllib.parse import quote

import pytest

from actlets_render.viewer.page import view_dataset
from tests.support.marker_datasets import FRAME_COUNT, MARKUP, write_marker_dataset
from tests.support.viewer_pages import wait_for_frame

PHONE_VIEWPORT = {"width": 320, "height": 568}
# id, description, character, background, view
CLIPS = [
    ("a", "walk", "anna", "city", "front"),
    ("b", "slow walk", "anna", "forest", "left"),
    ("c", "SlowWalking", "ben", "city", "left"),
    ("d", "slow run on a sidewalk", "ben", "city", "left"),
    ("walk_e", "jump, slow", "c&d #1", "forest", "front"),
    ("f", "WALK, then jump", "", "city", "front"),
]


def write_viewer(directory, clips):
    write_marker_dataset(directory)
    manifest_path = directory / "manifest.jsonl"
    template_record = json.loads(manifest_path.read_text().splitlines()[0])
    with manifest_path.open("w") as manifest:
        for clip in clips:
            for suffix in (".mp4", ".npz"):
                link_path = directory / "clips" / f"{clip[0]}{suffix}"
                link_path.hardlink_to(link_path.with_stem("07_01"))
            field_names = ("id", "description", "character", "background", "view")
            print(
                json.dumps(template_record | dict(zip(field_names, clip, strict=True))),
                file=manifest,
            )
    return view_dataset(directory).page


@pytest.fixture(scope="module")
def viewer_path(tmp_path_factory):
    return write_viewer(tmp_path_factory.mktemp("navigation") / "data", CLIPS)


def visit_fragments(page, fragments):
    """Navigate to each fragment, and return its visible card count, notice and clip metadata."""
    return page.evaluate(
        """async fragments => {
            const states = [];
            for (const fragment of fragments) {
                history.replaceState(null, "", "#previous");
                location.hash = fragment;
                await new Promise(resolve => addEventListener("hashchange", resolve, {once: true}));
                const cardCount = $("#gallery").hidden ? 0 : $("#gallery").childElementCount;
                states.push([cardCount, $("#notice").textContent, $("#metadata").textContent]);
            }
            return states;
        }""",
        fragments,
    )


def get_card_titles(page):
    return page.locator(".card b").all_text_contents()


def get_notice_in_viewport(page):
    assert page.is_visible("#notice")
    box = page.locator("#notice").bounding_box()
    assert 0 <= box["y"] <= PHONE_VIEWPORT["height"] - box["height"]
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE_VIEWPORT["width"]
    return page.inner_text("#notice")


@pytest.mark.parametrize("filters", ["", "text=slow", "background=city&word=walk"])
def test_every_link_opens_as_many_clips_as_its_count(open_page, viewer_path, filters):
    page = open_page(viewer_path, f"#tab=coverage&{filters}")
    links = page.eval_on_selector_all(
        "#coverage a", "links => links.map(link => [link.hash, link.lastChild.textContent])"
    )
    for name in ("word", "character", "view", "duration", "height"):
        assert any(f"{name}=" in fragment for fragment, _ in links)
    states = visit_fragments(page, [fragment for fragment, _ in links])
    for (fragment, expected_count), (card_count, notice, _) in zip(links, states, strict=True):
        assert (card_count, notice) == (int(expected_count), ""), fragment


def test_word_filters_preserve_the_search_and_are_removable(open_page, viewer_path):
    page = open_page(viewer_path, "#tab=coverage")
    page.fill("[name=text]", "slow")
    page.click(".bar[title=walk]")
    page.wait_for_selector("#count:has-text('1 of 6')")
    assert page.input_value("[name=text]") == "slow"
    assert get_card_titles(page) == ["slow walk"]
    page.fill("[name=text]", "")
    page.wait_for_url("**#word=walk&clip=b")
    page.reload()
    assert get_card_titles(page) == ["walk", "slow walk", "WALK, then jump"]
    page.click("#chips button")
    assert len(get_card_titles(page)) == len(CLIPS)


@pytest.mark.parametrize(
    ("filters", "clip_ids", "views"),
    [
        ("", "a b c d walk_e f", ["front", "left"]),
        ("text=jump", "walk_e f", ["front", "left"]),
        ("view=left", "b c d", ["left"]),
    ],
)
def test_missing_combinations_are_named(open_page, viewer_path, filters, clip_ids, views):
    page = open_page(viewer_path, f"#tab=coverage&{filters}")
    combinations = set(product(["anna", "ben", "c&d #1", "(none)"], ["city", "forest"], views))
    covered_combinations = {
        (clip[2] or "(none)", *clip[3:]) for clip in CLIPS if clip[0] in clip_ids.split()
    }
    missing_names = page.locator("#missing-combinations li").all_text_contents()
    assert sorted(missing_names) == sorted(map(" · ".join, combinations - covered_combinations))
    assert (
        f"{len(covered_combinations)} of the {len(combinations)} combinations"
        in page.inner_text("#coverage")
    )


def test_many_missing_combinations_are_listed_in_batches(open_page, tmp_path):
    clips = [(f"n{index}", "walk", f"c{index}", f"b{index}", "left") for index in range(16)]
    page = open_page(write_viewer(tmp_path / "data", clips), "#tab=coverage")
    assert page.locator("#missing-combinations li").count() == 200
    page.click("#more-combinations")
    assert len(set(page.locator("#missing-combinations li").all_text_contents())) == 16 * 15
    assert page.is_hidden("#more-combinations")


@pytest.mark.parametrize(
    ("fragment", "expected_text", "expected_clip_id", "expected_frame_index"),
    [
        ("clip=absent&frame=7", "no clip “absent”", "a", 0),
        (f"clip={quote(MARKUP)}", MARKUP, "a", 0),
        (f"clip={'x' * 5000}", "no clip “xxx", "a", 0),
        ("clip=%E0%A4%A", "no clip", "a", 0),
        ("character=absent&clip=b", "character “absent”", "b", 0),
        ("split=test", "split “test”", "a", 0),
        ("word=swim", "word “swim”", "a", 0),
        ("view=front&clip=b&frame=3", "do not match clip “b”", "b", 3),
        ("clip=b&frame=400", "no frame 400", "b", FRAME_COUNT - 1),
        ("clip=b&frame=-3", "frame “-3”", "b", 0),
        ("clip=b&frame=12abc", "frame “12abc”", "b", 0),
        ("tab=absent", "tab “absent”", "a", 0),
        ("clip=b&clip=c", "repeats “clip”", "b", 0),
        ("constructor=1&clip=c", "“constructor”", "c", 0),
        ("b", "“b”", "a", 0),
    ],
    ids=lambda value: str(value)[:24],
)
def test_invalid_fragment_is_reported(
    open_page, viewer_path, fragment, expected_text, expected_clip_id, expected_frame_index
):
    page = open_page(viewer_path, f"#{fragment}", **PHONE_VIEWPORT)
    assert expected_text in get_notice_in_viewport(page)
    wait_for_frame(page, expected_frame_index)
    assert page.inner_text("#metadata").startswith(f"{expected_clip_id} ·")
    page.keyboard.press("n")
    assert page.is_hidden("#notice")


def test_notice_is_scrolled_into_view_after_navigation(open_page, viewer_path):
    page = open_page(viewer_path, "#clip=c&tab=coverage", **PHONE_VIEWPORT)
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    visit_fragments(page, ["clip=absent"])
    assert "Showing “c” instead" in get_notice_in_viewport(page)


@pytest.mark.parametrize("fragment", ["", "#tab=coverage", "#text=swim"])
def test_search_without_matches_is_reported_and_hides_the_player(open_page, viewer_path, fragment):
    page = open_page(viewer_path, fragment, **PHONE_VIEWPORT)
    page.keyboard.press("Space")
    page.keyboard.press("/")
    page.keyboard.type("swim\n ")
    assert "No clip matches" in get_notice_in_viewport(page)
    assert page.is_hidden("#player")
    assert page.evaluate("video.paused")
    page.click("#clear")
    assert page.is_hidden("#notice")
    assert page.is_visible("#player")


def test_any_fragment_displays_the_requested_clip_or_a_notice(open_page, viewer_path):
    page = open_page(viewer_path)
    rng = random.Random(0)
    keys = ["clip", "clip", "frame", "text", "view", "word", "height", "tab", "__proto__", ""]
    values = ["a", "b", "3", "1e9", "left", "walk", "coverage", "%", "%00", "=", ""]
    fragments = [
        "&".join(f"{rng.choice(keys)}={rng.choice(values)}" for _ in range(3)) for _ in range(40)
    ]
    states = visit_fragments(page, fragments)
    for fragment, (_, notice, metadata) in zip(fragments, states, strict=True):
        if not notice and (match := re.search(r"clip=([^&]+)", fragment)):
            assert metadata.startswith(f"{match[1]} ·"), fragment
