"""The COCO annotations, read with pycocotools."""

import copy

import h5py
import numpy as np
import pytest
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from actlets_render.config.loading import load_config
from actlets_render.dataset.clip_files import read_passes
from actlets_render.dataset.reader import Dataset
from actlets_render.dataset.records import SPLITS
from actlets_render.pipeline.job import render_dataset
from actlets_render.release.build import release_dataset
from actlets_render.release.verify import verify_dataset
from tests.support.copied_datasets import (
    FIXTURE_DATASET,
    copy_dataset,
    read_json,
    update_manifest_checksums,
)

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def compute_average_precision(coco, predictions):
    evaluation = COCOeval(coco, coco.loadRes(predictions), "keypoints")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation.stats[0]


def build_train_annotations(dataset_directory):
    output_directory = dataset_directory.with_suffix(".release")
    release_dataset(dataset_directory, output_directory)
    return read_json(output_directory / "annotations/person_keypoints_train.json")["annotations"]


def test_annotations_match_the_tracks(dataset_directory, release_directory):
    dataset = Dataset.open(dataset_directory)
    clips = {clip.id: clip for clip in dataset.clips}
    image_ids = []
    for split in SPLITS:
        coco = COCO(release_directory / "annotations" / f"person_keypoints_{split}.json")
        keypoint_names = coco.cats[1]["keypoints"]
        assert [*keypoint_names[:3], keypoint_names[9]] == [
            "nose",
            "left_eye",
            "right_eye",
            "left_wrist",
        ]
        videos = {video["id"]: video for video in coco.dataset["videos"]}
        predictions = []
        for image in coco.imgs.values():
            (annotation,) = coco.imgToAnns[image["id"]]
            clip, frame_index = clips[videos[image["video_id"]]["clip"]], image["frame_id"]
            tracks = dataset.tracks(clip)
            joint_indices = [tracks.joint_names.tolist().index(name) for name in keypoint_names]
            joints = tracks.joints_2d[frame_index, joint_indices]
            keypoints = np.reshape(annotation["keypoints"], (17, 3))
            assert keypoints[:, :2] == pytest.approx(joints, abs=0.006)
            assert ((keypoints[:, 2] == 2) == tracks.visible[frame_index, joint_indices]).all()
            mask = read_passes(dataset, clip, ["mask"], range(4), (40, 30))["mask"][frame_index]
            np.testing.assert_array_equal(coco.annToMask(annotation), mask)
            y, x = np.nonzero(mask)
            assert annotation["bbox"] == [x.min(), y.min(), np.ptp(x) + 1, np.ptp(y) + 1]
            assert annotation["area"] == len(x)
            assert (image["width"], image["height"], annotation["num_keypoints"]) == (40, 30, 17)
            predicted_keypoints = np.c_[joints, np.ones(17)].ravel().tolist()
            predictions.append(
                {
                    "image_id": image["id"],
                    "category_id": 1,
                    "keypoints": predicted_keypoints,
                    "score": 1,
                }
            )
        assert compute_average_precision(coco, predictions) == pytest.approx(1)
        image_ids += coco.imgs
    assert sorted(image_ids) == list(range(1, 81))


def test_keypoints_and_boxes_are_derived_without_optional_arrays(tmp_path):
    complete_directory = copy_dataset(tmp_path / "complete", ["a"])
    minimal_directory = copy_dataset(tmp_path / "minimal", ["a"])
    tracks = FIXTURE_DATASET.tracks(FIXTURE_DATASET.clips[0])
    copy.replace(tracks, coco_keypoints=None, box=None).save(minimal_directory / "clips" / "a.npz")
    update_manifest_checksums(minimal_directory)
    expected_annotations = build_train_annotations(complete_directory)
    actual_annotations = build_train_annotations(minimal_directory)
    assert len(actual_annotations) == 4
    for expected_annotation, annotation in zip(
        expected_annotations, actual_annotations, strict=True
    ):
        assert annotation["keypoints"] == pytest.approx(expected_annotation["keypoints"], abs=0.011)
        assert annotation["area"] == pytest.approx(expected_annotation["area"], rel=0.2)


@pytest.mark.parametrize("pass_name", ["mask", "parts"])
def test_frame_with_an_empty_mask_has_no_annotation(tmp_path, pass_name):
    directory = copy_dataset(
        tmp_path / "dataset", ["a"], passes=True, config={"passes": [pass_name]}
    )
    with h5py.File(directory / "clips" / "a.h5", "r+") as pass_file:
        pass_file[pass_name][1] = 0
    update_manifest_checksums(directory)
    annotations = build_train_annotations(directory)
    assert [annotation["image_id"] for annotation in annotations] == [1, 3, 4]
    assert all("segmentation" in annotation for annotation in annotations)


def test_visible_box_and_area_are_used_without_passes(tmp_path):
    directory = copy_dataset(tmp_path / "dataset", ["a"])
    tracks = FIXTURE_DATASET.tracks(FIXTURE_DATASET.clips[0])
    visible_box = np.float32([[9.5, 4.5, 6, 8], [0, 0, 0, 0], [0, 0, 0, 0], [-0.5, -0.5, 1, 2]])
    tracks = copy.replace(tracks, visible_box=visible_box, visible_area=np.float32([31, 0, 0, 2]))
    tracks.save(directory / "clips" / "a.npz")
    update_manifest_checksums(directory)
    annotations = build_train_annotations(directory)
    actual_regions = [
        (annotation["image_id"], annotation["bbox"], annotation["area"])
        for annotation in annotations
    ]
    assert actual_regions == [(1, [10, 5, 6, 8], 31), (4, [0, 0, 1, 2], 2)]
    assert not any("segmentation" in annotation for annotation in annotations)


@pytest.mark.parametrize(
    ("box", "area"), [([0, 0, 0, 0], 5), ([2, 2, 3, 3], -1), ([30, 2, 20, 3], 5)]
)
def test_inconsistent_visible_box_is_rejected(tmp_path, box, area):
    directory = copy_dataset(tmp_path / "dataset", ["a"])
    tracks = FIXTURE_DATASET.tracks(FIXTURE_DATASET.clips[0])
    tracks = copy.replace(tracks, visible_box=np.float32([box] * 4), visible_area=np.full(4, area))
    tracks.save(directory / "clips" / "a.npz")
    update_manifest_checksums(directory)
    (problem,) = verify_dataset(directory).problems
    assert "a.npz: visible_box and visible_area of frame 0" in problem.message


def test_older_tracks_without_passes_are_estimated_from_the_visible_joints(tmp_path):
    directory = copy_dataset(tmp_path / "dataset", ["a"], occluders=[{"gap": 0.2}])
    clip = FIXTURE_DATASET.clips[0]
    tracks = FIXTURE_DATASET.tracks(clip)
    masks = read_passes(FIXTURE_DATASET, clip, ["mask"], range(4), (40, 30))["mask"]
    visible = np.ones_like(tracks.visible)
    visible[1] = False
    visible[2] = tracks.joints_2d[2, :, 1] < 12  # an occluder covers the lower body
    copy.replace(tracks, visible=visible).save(directory / "clips" / "a.npz")
    update_manifest_checksums(directory)
    complete_annotation, occluded_annotation, last_annotation = build_train_annotations(directory)
    assert [
        annotation["image_id"]
        for annotation in (complete_annotation, occluded_annotation, last_annotation)
    ] == [1, 3, 4]
    assert complete_annotation["area"] == pytest.approx(masks[0].sum(), rel=0.3)
    assert occluded_annotation["bbox"][1] + occluded_annotation["bbox"][3] == pytest.approx(
        12, abs=3
    )


def test_occluded_person_has_the_same_annotations_with_and_without_passes(tmp_path):
    settings = ["select=synthetic_walk_1", "occluders=8", "resolution=160x120", "fps=5"]
    annotations = []
    for name, passes in (("masked", "[mask]"), ("plain", "[]")):
        config = load_config(None, [*settings, f"passes={passes}"], {"out": tmp_path / name})
        render_dataset(config, workers=1)
        train_annotations = build_train_annotations(tmp_path / name)
        annotations.append({annotation["image_id"]: annotation for annotation in train_annotations})
    annotations_with_mask, annotations_without_mask = annotations
    with h5py.File(tmp_path / "masked" / "clips" / "synthetic_walk_1.h5") as pass_file:
        areas = pass_file["mask"][:].sum(axis=(1, 2))
    assert areas.min() < 0.5 * areas.max()
    assert list(annotations_with_mask) == (np.flatnonzero(areas) + 1).tolist()
    assert annotations_without_mask.keys() == annotations_with_mask.keys()
    for image_id, annotation in annotations_with_mask.items():
        assert (
            annotation["area"] == coco_mask.area(annotation["segmentation"]) == areas[image_id - 1]
        )
        assert annotations_without_mask[image_id]["area"] == pytest.approx(
            annotation["area"], rel=0.1, abs=10
        )
        assert annotations_without_mask[image_id]["bbox"] == pytest.approx(
            annotation["bbox"], abs=2
        )
