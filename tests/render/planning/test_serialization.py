"""Golden values of dataset format 1, recorded with actlets 0.2.1. Never update them.

A difference means that existing datasets can no longer be resumed or reproduced. The only
later changes are `motion_path`, `cmu_trial`, and no `subject` for a file that is not CMU's.
"""

import json

import pytest

from actlets_render.config.loading import load_config
from actlets_render.dataset.seal import apply_seal, serialize_record
from actlets_render.pipeline.resume import add_input_metadata
from actlets_render.planning.plan import plan_clips
from actlets_render.planning.selection import find_motions

CONFIG_TEXT = """\
motions: 13_07.bvh
seed: 127
fps: 29.97
characters: [man_slim, hero.glb, woman_tall]
backgrounds: [city, street.png]
views: [left, "-35.5"]
sampling: views
takes: 2
compression: [15, 35]
camera:
  motion: [still, pan, track, handheld]
  framing: [body, upper_body, head, legs]
  fill: [0.5, 1.2]
  azimuth: [-30, 30]
  elevation: [0, 40]
  distance: [3, 9]
  focal_length: [24, 85]
lighting: {brightness: [0.5, 1.5], warmth: [-1, 1], turn: [-90, 90]}
tempo: [0.8, 1.25]
mirror: 0.5
max_seconds: 2
recolour: 0.5
motion_blur: [0, 1]
occluders: [1, 2]
overrides:
  "*": {up_axis: z, fps: 30, joints: {head: Skull}}
  "13_*": {fps: 60, joints: {left_hip: Thigh}}
  hero.glb: {joints: {head: Top}}
"""
EXPECTED_STORED_CONFIG = {
    "motions": "DIRECTORY/13_07.bvh",
    "select": [],
    "subjects": [],
    "mentions": [],
    "seed": 127,
    "fps": 29.97,
    "resolution": [320, 240],
    "characters": ["man_slim", "DIRECTORY/hero.glb", "woman_tall"],
    "backgrounds": ["city", "DIRECTORY/street.png"],
    "views": ["left", "-35.5"],
    "sampling": "views",
    "takes": 2,
    "passes": [],
    "engine": "raster",
    "samples": 16,
    "compression": [15, 35],
    "camera": {
        "motion": ["still", "pan", "track", "handheld"],
        "framing": ["body", "upper_body", "head", "legs"],
        "fill": [0.5, 1.2],
        "azimuth": [-30.0, 30.0],
        "elevation": [0.0, 40.0],
        "distance": [3.0, 9.0],
        "focal_length": [24.0, 85.0],
    },
    "lighting": {"brightness": [0.5, 1.5], "warmth": [-1.0, 1.0], "turn": [-90.0, 90.0]},
    "tempo": [0.8, 1.25],
    "mirror": 0.5,
    "max_seconds": 2.0,
    "recolour": 0.5,
    "motion_blur": [0.0, 1.0],
    "occluders": [1, 2],
    "overrides": {
        "*": {"joints": {"head": "Skull"}, "up_axis": "z", "fps": 30.0},
        "13_*": {"joints": {"left_hip": "Thigh"}, "up_axis": None, "fps": 60.0},
        "hero.glb": {"joints": {"head": "Top"}, "up_axis": None, "fps": None},
    },
}
EXPECTED_METADATA = {
    "13_07-left": {
        "motion": "13_07",
        "character": "man_slim",
        "background": "city",
        "view": "left",
        "take": 1,
        "fps": 29.97,
        "tempo": 0.8617,
        "mirror": False,
        "clothing": None,
        "background_heading": 228.452,
        "camera": {
            "azimuth": 64.251,
            "elevation": 20.9433,
            "distance": 8.3244,
            "focal_length": 33.727,
            "motion": "pan",
            "framing": "head",
            "fill": 0.7226,
            "shake_seed": 544053330,
        },
        "lighting": {"brightness": 0.7005, "warmth": -0.0063, "turn": -46.7762},
        "motion_blur": 0.6161,
        "occluders": [
            {
                "azimuth": 83.64,
                "gap": 0.312,
                "width": 0.1209,
                "height": 2.1102,
                "colour": [0.6401, 0.3215, 0.1985],
            }
        ],
        "compression": 31,
        "description": "jump",
        "subject": "",
        "motion_path": "13_07.bvh",
        "cmu_trial": "",
        "motion_checksum": "305238273bb0fac2a73b43256e38d1515fdf61ec1d30ef161446c3588b93a97b",
        "inputs": {
            "joint_map": {"head": "Skull", "left_hip": "Thigh"},
            "up_axis": "z",
            "fps": 60.0,
        },
    },
    "13_07-take2--35.5": {
        "motion": "13_07",
        "character": "hero",
        "background": "street",
        "view": "-35.5",
        "take": 2,
        "fps": 29.97,
        "tempo": 1.1231,
        "mirror": True,
        "clothing": [[0.5492, 0.4904, 0.5272], [0.3504, 0.3526, 0.3532]],
        "background_heading": 85.8041,
        "camera": {
            "azimuth": -7.9443,
            "elevation": 8.5572,
            "distance": 4.0525,
            "focal_length": 67.381,
            "motion": "pan",
            "framing": "body",
            "fill": 1.0388,
            "shake_seed": 1503915517,
        },
        "lighting": {"brightness": 1.0577, "warmth": -0.2718, "turn": 67.9003},
        "motion_blur": 0.1656,
        "occluders": [
            {
                "azimuth": 76.9183,
                "gap": 0.1774,
                "width": 0.7846,
                "height": 0.9038,
                "colour": [0.1774, 0.2703, 0.301],
            },
            {
                "azimuth": -15.5943,
                "gap": 0.1266,
                "width": 0.8711,
                "height": 0.6344,
                "colour": [0.4813, 0.1841, 0.7674],
            },
        ],
        "compression": 17,
        "description": "jump",
        "subject": "",
        "motion_path": "13_07.bvh",
        "cmu_trial": "",
        "motion_checksum": "305238273bb0fac2a73b43256e38d1515fdf61ec1d30ef161446c3588b93a97b",
        "inputs": {
            "character": "4bcef3de76eaf574c6bac3fc98f364793a73aa3e31fe45a7d1dcc0239ed2a5c4",
            "background": "89b91df19d9d75d4cf36d9033d0789e7ecae0c233160c3be0d56e81027ab965a",
            "joint_map": {"head": "Skull", "left_hip": "Thigh"},
            "up_axis": "z",
            "fps": 60.0,
            "character_joint_map": {"head": "Top"},
        },
    },
}


@pytest.fixture
def config(tmp_path):
    contents = {
        "config.yaml": CONFIG_TEXT,
        "13_07.bvh": "motion",
        "hero.glb": "character",
        "street.png": "background",
        "index.csv": "id,description\n13_07,jump\n",
    }
    for name, content in contents.items():
        (tmp_path / name).write_text(content)
    return load_config(tmp_path / "config.yaml")


@pytest.fixture
def clips(config):
    return {clip.id: clip for clip in add_input_metadata(plan_clips(config, find_motions(config)))}


def test_clip_ids_and_start_fractions_match_the_golden_values(clips):
    assert [(clip.id, clip.spec.motion.start_fraction) for clip in clips.values()] == [
        ("13_07-left", 0.6516661331483723),
        ("13_07--35.5", 0.6516661331483723),
        ("13_07-take2-left", 0.3142191795360697),
        ("13_07-take2--35.5", 0.3142191795360697),
    ]


@pytest.mark.parametrize("clip_id", EXPECTED_METADATA)
def test_record_fields_match_the_golden_values(clips, clip_id):
    # Comparing JSON text also checks the key order and distinguishes 60 from 60.0.
    assert json.dumps(clips[clip_id].metadata) == json.dumps(EXPECTED_METADATA[clip_id])


def test_stored_config_matches_the_golden_values(config, tmp_path):
    text = json.dumps(config.to_stored_dict()).replace(str(tmp_path), "DIRECTORY")
    assert text == json.dumps(EXPECTED_STORED_CONFIG)


def test_sealed_record_matches_the_golden_value():
    record = apply_seal({"id": "é", "frames": 3, "camera": {"b": 1.5, "a": None}})
    expected_text = '{"id":"é","frames":3,"camera":{"b":1.5,"a":null},"seal":"crc32:6b463f97"}'
    assert serialize_record(record) == expected_text
