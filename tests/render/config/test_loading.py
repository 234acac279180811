import pytest

import actlets
from actlets_render.config.loading import ConfigError, load_config
from actlets_render.config.schema import RenderConfig


def load_config_text(directory, text, *settings):
    path = directory / "config.yaml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_config(path, settings)


@pytest.mark.parametrize(
    "text",
    [
        "seed: 10\nresolution: [640, 480]\nviews: [front, left]",
        "\ufeffseed: 010\r\nresolution: 640x480\r\nviews: front, left\r\n",
        "seed: '10'\nresolution:\n- 640\n- 480.0\nviews:\n  - Front\n  - LEFT\npasses:\ncamera:",
        "---\nseed: 10 # ten\nresolution: 640 x 480\nviews: [front, left, left,]\n".encode(
            "utf-16"
        ),
    ],
)
def test_equivalent_notations_load_the_same_config(tmp_path, text):
    expected_config = RenderConfig(seed=10, resolution=(640, 480), views=["front", "left"])
    assert load_config_text(tmp_path, text) == expected_config


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("resolutoin: [2, 2]", "unknown key 'resolutoin'. The nearest valid key is 'resolution'"),
        ("elevation: 3", "nearest valid key is 'camera.elevation'"),
        ("camera: {focal: 3}", "nearest valid key is 'camera.focal_length'"),
        ("overrides: {a: {up: z}}", "nearest valid key is 'overrides.a.up_axis'"),
        ("seed: 1\nseed: 2", "line 2: seed is set twice"),
        ("camera:\n\tfill: 1", "line 2: .*not tabs"),
        ("fps: 5\nseed:\xa03\nout: a", "no-break spaces"),
        ("```yaml\nseed: 3\n```", "line 1: .*remove the ``` lines"),
        ("select: [*_01]", "line 1: .*in quotes"),
        ("seed:3", "space after the colon"),
        ("fps: 29,97", "fps is '29,97'"),
        ("resolution: [321, 240]", "even width and height, got 321x240"),
        ("tempo: [2, 1]", r"tempo: .*min <= max, got \[2.0, 1.0\]"),
        ("views: [top]", "views is 'top'"),
        ("views: []", "views: .*at least 1"),
        (
            "overrides: {a.bvh: {joints: {left_hip: ''}}}",
            "a.bvh.joints: left_hip has an empty name",
        ),
        ("overrides: {a: {joints: {thigh: x}}}", "thigh is not one of left_shoulder"),
        ("seed: " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[:24],
)
def test_error_names_the_file_and_the_cause(tmp_path, text, expected_message):
    with pytest.raises(ConfigError, match=f"config.yaml.*{expected_message}"):
        load_config_text(tmp_path, text)


def test_unknown_character_error_suggests_a_bundled_name():
    with pytest.raises(ConfigError, match="nearest bundled name is 'woman_tall'"):
        load_config(None, ["characters=woman_tal"])


def test_settings_override_the_file_and_merge_into_sections(tmp_path):
    text = "seed: 1\ncamera: {fill: 0.5}"
    config = load_config_text(tmp_path, text, "seed=0", "camera.azimuth=[-9, 9]")
    assert (config.seed, config.camera.fill, config.camera.azimuth) == (0, (0.5, 0.5), (-9, 9))


def test_keywords_override_the_file_and_merge_into_sections(tmp_path):
    path = tmp_path / "config.yaml"
    path.write_text("seed: 1\ncamera: {fill: 0.5}")
    config = actlets.plan_render(
        config=str(path), out=tmp_path / "new", select="*run_1", camera={"azimuth": [-9, 9]}
    ).config
    assert (config.seed, config.camera.fill, config.camera.azimuth) == (1, (0.5, 0.5), (-9, 9))
    assert actlets.plan_render(config=config).config == config


@pytest.mark.parametrize(
    ("keywords", "expected_message"),
    [
        ({"worker": 2}, "unknown key 'worker'. The nearest valid key is 'workers'"),
        ({"elevation": 2}, "unknown key 'elevation'. The nearest valid key is 'camera.elevation'"),
        ({"camera": {"focal": 2}}, "unknown key 'camera.focal'.* 'camera.focal_length'"),
        ({"fps": 0}, "fps is '0'"),
    ],
)
@pytest.mark.parametrize("function_name", ["render", "plan_render"])
def test_keyword_error_names_the_function_and_the_key(function_name, keywords, expected_message):
    with pytest.raises(ConfigError, match=f"^actlets.{function_name}: {expected_message}"):
        getattr(actlets, function_name)(**keywords)


@pytest.mark.parametrize("value", ["*walk_1", " *walk_1", '"*walk_1"', "['*walk_1']"])
def test_setting_accepts_a_pattern_with_or_without_quotes(value):
    assert load_config(None, [f"select={value}"]).select == ["*walk_1"]


def test_input_paths_are_relative_to_the_config_file(tmp_path):
    assert load_config_text(tmp_path, "motions: 01").motions == str(tmp_path / "01")


@pytest.mark.parametrize(
    "key",
    ["camera.height", "people", "camera.roll", "props", "labels", "lighting.sun", "x"],
)
def test_unrelated_key_gets_the_valid_keys_instead_of_a_suggestion(key):
    with pytest.raises(ConfigError, match=f"unknown key '{key}'. The valid keys") as error_info:
        load_config(None, [f"{key}=1"])
    assert "nearest" not in str(error_info.value)


@pytest.mark.parametrize(
    ("key", "expected_key"),
    [
        ("sed", "seed"),
        ("FPS", "fps"),
        ("recolor", "recolour"),
        ("max-seconds", "max_seconds"),
        ("blur", "motion_blur"),
        ("light", "lighting"),
        ("output", "out"),
        ("motoins", "motions"),
        ("camera.moton", "camera.motion"),
        ("camera.focalLength", "camera.focal_length"),
        ("camera.fps", "fps"),
        ("camera_elevation", "camera.elevation"),
    ],
)
def test_misspelt_key_gets_a_suggestion(key, expected_key):
    with pytest.raises(ConfigError, match=f"nearest valid key is '{expected_key}'"):
        load_config(None, [f"{key}=1"])


def test_unrelated_character_name_gets_no_suggestion():
    with pytest.raises(ConfigError, match=r"is not a file\. The bundled names are man_athletic"):
        load_config(None, ["characters=robot"])


@pytest.mark.parametrize(
    ("setting", "expected_message"),
    [
        ("camera.focal_length=8", "camera.focal_length is '8': expected 10 to 600$"),
        ("takes=2000", "takes is '2000': expected 1 to 1000$"),
        ("overrides={a.bvh: {fps: 0}}", "overrides.a.bvh.fps is '0': expected 1 to 10000$"),
    ],
)
def test_value_out_of_range_gets_both_bounds(setting, expected_message):
    with pytest.raises(ConfigError, match=expected_message):
        load_config(None, [setting])
