"""The format and the geometric consistency of the files that `actlets render` writes."""

import json
import shutil

import av
import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image
from scipy.ndimage import binary_dilation, binary_erosion

from actlets_common.errors import DatasetError
from actlets_common.video.writer import open_video_writer
from actlets_render.dataset.reader import Dataset
from mocap_synth.character.joints import JOINT_NAMES
from mocap_synth.character.model import PARTS
from tests.support.rendering import (
    compute_reprojection_error,
    compute_warp_errors,
    get_starter_path,
    read_clip,
    read_manifest,
    sample_pass_at_joints,
)


@pytest.fixture(scope="module")
def render_walk(run_actlets, tmp_path_factory):
    def run_command(*settings):
        directory = tmp_path_factory.mktemp("dataset")
        options = [argument for setting in settings for argument in ("--set", setting)]
        motion_path = get_starter_path("walk_1")
        result = run_actlets("render", "--motions", motion_path, "--out", directory, *options)
        assert result.returncode == 0, result.stderr
        return directory

    return run_command


@pytest.fixture(scope="module")
def dataset_directory(render_walk):
    return render_walk(
        "passes=[mask, parts, depth, normal, flow]",
        "sampling=views",
        "max_seconds=0.6",
        "backgrounds=sunset",
        "compression=8",
    )


@pytest.fixture(scope="module", params=["front", "left"])
def clip(dataset_directory, request):
    return read_clip(dataset_directory, f"synthetic_walk_1-{request.param}")


def read_all_clips(directory):
    return [read_clip(directory, record["id"]) for record in read_manifest(directory)]


def test_dataset_has_the_documented_format(dataset_directory, clip):
    header = json.loads((dataset_directory / "dataset.json").read_text())
    record = read_manifest(dataset_directory)[0]
    assert (header["format_version"], header["config"]["resolution"]) == (1, [320, 240])
    assert header["blender_version"].startswith("5.")
    assert (record["motion"], record["view"], record["frames"]) == ("synthetic_walk_1", "front", 15)
    assert list(record)[-3:] == ["source_fps", "start_seconds", "seal"]
    assert {name: array.shape for name, array in clip.items()} == {
        "joint_names": (20,),
        "joints_2d": (15, 20, 2),
        "joints_3d": (15, 20, 3),
        "visible": (15, 20),
        "K": (3, 3),
        "world_to_camera": (15, 4, 4),
        "height_px": (15,),
        "view_angle": (15,),
        "joint_rotations": (15, 20, 4),
        "coco_keypoints": (15, 17, 3),
        "box": (15, 4),
        "visible_box": (15, 4),
        "visible_area": (15,),
        **dict.fromkeys(("frames", "normal"), (15, 240, 320, 3)),
        **dict.fromkeys(("mask", "parts", "depth"), (15, 240, 320)),
        "flow": (15, 240, 320, 2),
    }
    with av.open(dataset_directory / "clips" / f"{record['id']}.mp4") as container:
        stream = container.streams.video[0]
        assert (stream.name, stream.average_rate) == ("h264", 25)
        assert stream.codec_context.pix_fmt == "yuv420p"
    assert compute_reprojection_error(clip) < 0.01


def test_corrupted_tracks_error_names_the_file(dataset_directory, tmp_path):
    shutil.copytree(dataset_directory, tmp_path / "copy", ignore=shutil.ignore_patterns("*.h5"))
    dataset = Dataset.open(tmp_path / "copy")
    path = dataset.file(dataset.clips[0], ".npz")
    content, error_count = path.read_bytes(), 0
    offsets = range(0, len(content), 97)
    for offset in offsets:
        path.write_bytes(content[:offset] + bytes([content[offset] ^ 0x55]) + content[offset + 1 :])
        try:
            dataset.tracks(dataset.clips[0])
        except DatasetError as error:
            error_count += path.name in str(error)
    assert error_count > 0.8 * len(offsets)


def test_views_have_identical_3d_joints(dataset_directory):
    front, left, right = read_all_clips(dataset_directory)
    np.testing.assert_array_equal(front["joints_3d"], left["joints_3d"])
    np.testing.assert_array_equal(front["joints_3d"], right["joints_3d"])


def test_visible_joints_are_inside_the_mask_and_just_behind_the_surface(clip):
    is_inside_mask = sample_pass_at_joints(clip, "mask")
    assert is_inside_mask.mean() >= 0.99
    matrices = clip["world_to_camera"]
    depths = np.einsum("ti,tji->tj", matrices[:, 2, :3], clip["joints_3d"]) + matrices[:, 2, 3:]
    depth_offsets = (depths[clip["visible"]] - sample_pass_at_joints(clip, "depth"))[is_inside_mask]
    assert np.quantile(depth_offsets, 0.02) > -0.01
    assert depth_offsets.max() < 0.3


def test_box_and_parts_match_the_mask(clip):
    np.testing.assert_array_equal(clip["parts"] > 0, clip["mask"])
    for mask, box in zip(clip["mask"], clip["box"], strict=True):
        rows, columns = np.nonzero(mask)
        edges = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]) - 0.5
        np.testing.assert_allclose([*box[:2], *box[:2] + box[2:]], edges, atol=2)
    is_left_knee = np.nonzero(clip["visible"])[1] == JOINT_NAMES.index("left_knee")
    knee_parts = {PARTS[index] for index in sample_pass_at_joints(clip, "parts")[is_left_knee]}
    assert knee_parts
    assert knee_parts <= {"left_thigh", "left_shin"}


def test_depth_unprojects_the_floor_to_zero_height_and_matches_the_normals(clip):
    depth, mask, normals = clip["depth"][0], clip["mask"][0], clip["normal"][0]
    assert np.isinf(depth[0]).all()
    pixels = np.dstack([*np.meshgrid(np.arange(320), np.arange(240)), np.ones((240, 320))])
    camera_points = pixels @ np.linalg.inv(clip["K"]).T * np.minimum(depth, 1e3)[..., None]
    camera_to_world = np.linalg.inv(clip["world_to_camera"][0])
    heights = camera_points @ camera_to_world[2, :3] + camera_to_world[2, 3]
    assert np.abs(heights[~mask & (depth < 30)]).max() < 1e-3
    depth_normals = np.cross(np.gradient(camera_points, axis=0), np.gradient(camera_points, axis=1))
    cosines = (depth_normals * normals).sum(-1) / np.linalg.norm(depth_normals, axis=-1)
    assert np.median(cosines[binary_erosion(mask)]) > 0.95
    assert cosines[-1].min() > 0.99


@pytest.mark.parametrize("region_name", ["character", "background"])
def test_flow_warps_each_frame_to_the_next(dataset_directory, region_name):
    clip = read_clip(dataset_directory, "synthetic_walk_1-left")
    structure = np.ones((1, 3, 3), bool)
    if region_name == "character":
        region = binary_erosion(clip["mask"], structure)
    else:
        region = ~binary_dilation(clip["mask"], structure, iterations=12)
    error_with_flow, error_without_flow = compute_warp_errors(clip, region)
    assert error_with_flow < 0.4 * error_without_flow


@pytest.fixture(scope="module")
def background_paths(tmp_path_factory):
    """A panorama with a red upper half, a photo with a red top-left quadrant, and a grey video."""
    directory = tmp_path_factory.mktemp("backgrounds")
    panorama, photo = np.zeros((64, 128, 3), np.uint8), np.zeros((90, 120, 3), np.uint8)
    panorama[:32, :, 2] = photo[:45, :60, 2] = 200
    cv2.imwrite(str(directory / "panorama.png"), panorama)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # stored rotated by 90 degrees, as phones do
    Image.fromarray(np.rot90(photo[..., ::-1])).save(directory / "photo.JPG", exif=exif)
    with open_video_writer(directory / "video.mp4", 25, 10) as write_frame:
        for grey_level in (50, 100, 150):
            write_frame(np.full((48, 64, 3), grey_level, np.uint8))
    return sorted(directory.iterdir())


def test_panorama_photo_and_video_backgrounds_are_rendered(render_walk, background_paths):
    directory = render_walk(
        f"backgrounds=[{', '.join(map(str, background_paths))}]",
        *("sampling=all", "characters=man_slim", "views=left", "camera.motion=still"),
        *("max_seconds=0.2", "resolution=[96, 72]"),
    )
    panorama, photo, video = (clip["frames"] for clip in read_all_clips(directory))
    red_corner_index = (0, [3, 3, -3, -3], [3, -3, 3, -3], 0)
    np.testing.assert_allclose(panorama[red_corner_index], [200, 200, 0, 0], atol=8)
    np.testing.assert_allclose(photo[red_corner_index], [200, 0, 0, 0], atol=8)
    np.testing.assert_allclose(video[:, 3, 3, 0], [50, 100, 150, 100, 50], atol=5)


def test_recolour_motion_blur_and_lighting_change_the_frames_but_not_the_tracks(render_walk):
    base_settings = ("max_seconds=0.2", "characters=man_athletic", "views=left", "passes=parts")
    extra_settings = ("recolour=1", "motion_blur=1", "lighting.brightness=0.5")
    baseline = read_clip(render_walk(*base_settings), "synthetic_walk_1")
    modified = read_clip(render_walk(*base_settings, *extra_settings), "synthetic_walk_1")
    np.testing.assert_array_equal(baseline["joints_2d"], modified["joints_2d"])
    floors = [clip["frames"][2, -40:].mean(-1) for clip in (baseline, modified)]
    assert floors[1].mean() == pytest.approx(floors[0].mean() * 0.5 ** (1 / 2.2), rel=0.05)
    sharpness = [np.abs(np.diff(floor)).mean() / floor.mean() for floor in floors]
    assert sharpness[1] < 0.8 * sharpness[0]
    trunk_colours = [
        clip["frames"][clip["parts"] == PARTS.index("trunk")].mean(0)
        for clip in (baseline, modified)
    ]
    chromaticities = [colour / colour.sum() for colour in trunk_colours]
    assert np.abs(chromaticities[0] - chromaticities[1]).max() > 0.1
