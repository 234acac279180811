from pathlib import Path

from actlets_render.config.loading import load_config
from actlets_render.config.schema import CameraConfig, RenderConfig
from mocap_synth.scene.camera import CAMERA_MOTIONS, FRAMINGS
from mocap_synth.spec import ENGINES, PASSES

REPOSITORY_ROOT = Path(__file__).parents[3]


def get_allowed_values(section, key):
    schema = section.model_json_schema()
    node = schema["properties"][key]
    while "enum" not in node:
        is_reference = "$ref" in node
        node = schema["$defs"][node["$ref"].rpartition("/")[2]] if is_reference else node["items"]
    return node["enum"]


def test_example_config_equals_the_defaults():
    assert load_config(REPOSITORY_ROOT / "render_config.yaml") == RenderConfig()


def test_allowed_values_match_the_renderer():
    assert get_allowed_values(RenderConfig, "engine") == list(ENGINES)
    assert get_allowed_values(RenderConfig, "passes") == list(PASSES)
    assert get_allowed_values(CameraConfig, "motion") == list(CAMERA_MOTIONS)
    assert get_allowed_values(CameraConfig, "framing") == list(FRAMINGS)
