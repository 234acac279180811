"""Seeking, playback and keyboard shortcuts, in Chromium and Firefox, from files and servers."""

import pytest

from actlets_render.viewer.page import view_dataset
from tests.support.firefox import launch_firefox
from tests.support.marker_datasets import FRAME_COUNT, write_marker_dataset
from tests.support.static_server import serve_directory
from tests.support.viewer_pages import (
    assert_frame_is_displayed,
    get_property,
    load_url,
    locate_marker_and_joint,
    wait_for_frame,
)


@pytest.fixture(scope="module")
def viewer_path(tmp_path_factory):
    return view_dataset(write_marker_dataset(tmp_path_factory.mktemp("player") / "data")).page


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser_page(request, tmp_path_factory):
    """A tab that can reach loopback servers, and the list of its uncaught script errors."""
    if request.param == "firefox":
        with launch_firefox(tmp_path_factory.mktemp("firefox")) as page:
            yield page, page.errors
    else:
        with request.getfixturevalue("chromium").new_page() as page:
            errors = []
            page.set_default_timeout(120_000)  # milliseconds; allows for a machine under load
            page.on("pageerror", lambda error: errors.append(error))
            yield page, errors


@pytest.fixture
def page(browser_page):
    page, errors = browser_page
    errors.clear()
    yield page
    assert not errors


@pytest.fixture(params=["file", "server_with_ranges", "server_without_ranges"])
def viewer_url(request, viewer_path):
    if request.param == "file":
        yield viewer_path.as_uri()
    else:
        supports_ranges = request.param == "server_with_ranges"
        with serve_directory(viewer_path.parent, supports_ranges=supports_ranges) as server:
            yield server.url


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def get_select_values(page):
    return page.evaluate("[...document.querySelectorAll('select')].map(select => select.value)")


@pytest.mark.parametrize("clip_id", ["07_02", "13_01"])
def test_seeking_displays_the_requested_frame(page, viewer_url, clip_id):
    load_url(page, f"{viewer_url}#clip={clip_id}&frame=17")
    press_keys(page, "t")
    assert_frame_is_displayed(page, 17)
    for keys, expected_frame_index in [
        (["ArrowRight"] * 3, 20),
        (["End", "ArrowRight"], FRAME_COUNT - 1),
        (["Shift+ArrowLeft"], FRAME_COUNT - 11),
        (["Home"], 0),
    ]:
        press_keys(page, *keys)
        assert_frame_is_displayed(page, expected_frame_index)
    page.click("#scrubber")
    scrubber_frame = get_property(page, "#scrubber", "valueAsNumber")
    assert scrubber_frame in (19, 20)
    assert_frame_is_displayed(page, scrubber_frame)


def test_pausing_keeps_the_displayed_frame(page, viewer_url):
    load_url(page, f"{viewer_url}#frame=5")
    press_keys(page, "t")
    wait_for_frame(page, 5)
    # The pause is in the same task as the check, so no later frame can be displayed in between.
    page.evaluate(
        """void new MutationObserver((_, observer) => {
            const frame = +document.querySelector("#overlay").dataset.frame;
            if (!(frame > 8)) return;
            observer.disconnect();
            document.querySelector("#play").click();
            video.addEventListener("seeked", () => (window.pausedFrame = frame), { once: true });
        }).observe(document.querySelector("#overlay"), { attributes: true })"""
    )
    press_keys(page, "Space")
    page.wait_for_function("window.pausedFrame")
    assert_frame_is_displayed(page, page.evaluate("window.pausedFrame"))


@pytest.mark.parametrize("delay_ms", [0, 100])
def test_overlay_matches_the_frame_during_playback(page, viewer_path, delay_ms):
    load_url(page, viewer_path.as_uri())
    wait_for_frame(page, 0)
    # The delay makes the video advance before every frame is copied.
    page.evaluate(
        f"""(() => {{
            const prototype = CanvasRenderingContext2D.prototype, drawImage = prototype.drawImage;
            prototype.drawImage = function (source, ...rectangle) {{
                const deadline = performance.now() + {delay_ms} * (source === video);
                while (performance.now() < deadline);
                drawImage.call(this, source, ...rectangle);
            }};
        }})()"""
    )
    press_keys(page, "t", "Space")
    marker_positions = set()
    for _ in range(100):
        marker_position, joint_position, _ = locate_marker_and_joint(page)
        assert joint_position == pytest.approx(marker_position, abs=0.35)
        marker_positions.add(tuple(marker_position.round()))
        if len(marker_positions) == 4:
            break
    assert len(marker_positions) == 4


def test_seeking_works_if_the_frame_callback_is_omitted(page, viewer_path):
    load_url(page, viewer_path.as_uri())
    wait_for_frame(page, 0)
    # The callback that is already registered fires once more, and is then not renewed.
    page.evaluate("void (video.requestVideoFrameCallback = () => {})")
    press_keys(page, "t")
    for frame_index in (1, 2):
        press_keys(page, "ArrowRight")
        assert_frame_is_displayed(page, frame_index)


def test_only_the_open_clip_is_downloaded(page, viewer_path):
    with serve_directory(viewer_path.parent) as server:
        load_url(page, f"{server.url}#clip=13_01&frame=30")
        wait_for_frame(page, 30)
        requested_names = [
            name for name in server.requested_names if name.endswith((".mp4", ".js"))
        ]
    asset_key = page.evaluate("player.clip.key")
    assert sorted(requested_names) == [f"{asset_key}.js", f"{asset_key}.mp4"]


def test_keys_pressed_during_a_download_apply_to_the_last_clip(page, viewer_path):
    with serve_directory(viewer_path.parent) as server:
        server.videos_enabled.clear()
        load_url(page, server.url)
        press_keys(page, "t", "End", "n", "n", "Shift+ArrowRight", "ArrowRight")
        server.videos_enabled.set()
        assert_frame_is_displayed(page, 11)
        assert get_property(page, "video", "duration") == pytest.approx(FRAME_COUNT / 120, abs=0.01)

        server.videos_enabled.clear()
        press_keys(page, "Space", "p")
        server.videos_enabled.set()
        page.wait_for_function("document.querySelector('#overlay').dataset.frame > 0")
        assert not get_property(page, "video", "paused")


def test_missing_video_is_reported(page, tmp_path):
    page_path = view_dataset(write_marker_dataset(tmp_path / "data")).page
    for video_path in page_path.parent.glob("clips/*.mp4"):
        video_path.unlink()
    with serve_directory(page_path.parent) as server:
        load_url(page, server.url)
        page.wait_for_function("!document.querySelector('#error').hidden")
    assert "The video is missing" in get_property(page, "#error", "textContent")


@pytest.mark.parametrize("selector", ["[name=background]", "#speed"])
def test_shortcuts_work_while_a_dropdown_has_the_focus(page, viewer_path, selector):
    load_url(page, viewer_path.as_uri())
    initial_values = get_select_values(page)
    get_property(page, selector, "focus()")
    press_keys(page, "ArrowDown")
    selected_values = get_select_values(page)
    assert selected_values != initial_values
    for key, condition in [
        ("s", "!document.querySelector('#skeleton').checked"),
        ("ArrowRight", "player.targetFrame === 1"),
        ("End", f"player.targetFrame === {FRAME_COUNT - 1}"),
        ("Home", "player.targetFrame === 0"),
        ("c", "!document.querySelector('#coverage').hidden"),
        ("Space", "!video.paused"),
    ]:
        get_property(page, selector, "focus()")
        press_keys(page, key)
        assert page.evaluate(condition), key
        assert get_select_values(page) == selected_values, key


def test_space_toggles_playback_after_a_click_on_any_control(page, viewer_path):
    load_url(page, f"{viewer_path.as_uri()}#text=0")
    control_states_script = (
        "[...document.querySelectorAll('[type=checkbox], details, .card')]"
        ".map(control => control.checked ?? control.open ?? control.ariaCurrent)"
    )
    for selector in [
        "label:has(#trails)",
        "#skeleton",
        "#scrubber",
        "#next-frame",
        "#next-clip",
        "#clear",
        "#visibility-details summary",
        ".card",
    ]:
        page.click(selector)
        was_paused, expected_states = page.evaluate(f"[video.paused, {control_states_script}]")
        press_keys(page, "Space")
        assert page.evaluate(f"[video.paused, {control_states_script}]") == [
            not was_paused,
            expected_states,
        ]


def test_controls_stay_usable_from_the_keyboard(page, viewer_path):
    load_url(page, viewer_path.as_uri())
    page.click("#skeleton")
    press_keys(page, "Tab", "Space")
    assert not get_property(page, "#trails", "checked")
    assert get_property(page, "video", "paused")

    press_keys(page, "/", "s", "Escape", "ArrowRight")
    assert get_property(page, "[name=text]", "value") == "s"
    assert page.evaluate("player.targetFrame") == 1

    # The button disables itself while it has the focus.
    get_property(page, "#clear", "focus()")
    press_keys(page, "Enter", "ArrowRight")
    assert get_property(page, "[name=text]", "value") == ""
    assert page.evaluate("player.targetFrame") == 2
