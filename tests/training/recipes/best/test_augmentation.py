import numpy as np

from actlets_training.recipes.best.augmentation import Augmentation


def test_distractors_move_and_input_is_not_modified():
    frame = np.full((120, 160), 128, np.uint8)
    augmentation = Augmentation(seed=1, blur_sigma=0, noise_sigma=0, distractor_count=3)
    frames = np.array(list(augmentation.augment_frames([frame] * 20)))
    assert 0.001 < (frames[1:] != frames[:-1]).mean() < 0.5
    assert (frame == 128).all()


def test_parameters_depend_only_on_seed_and_clip_id():
    augmentation = Augmentation.sample_for_clip(0, "clip7")
    assert augmentation == Augmentation.sample_for_clip(0, "clip7")
    assert augmentation != Augmentation.sample_for_clip(1, "clip7")
    assert augmentation != Augmentation.sample_for_clip(0, "clip8")


def test_only_some_clips_are_augmented():
    frame = np.random.default_rng(0).integers(0, 256, (120, 160), np.uint8)
    augmentations = [Augmentation.sample_for_clip(0, f"clip{index}") for index in range(40)]
    unchanged_count = sum(
        np.array_equal(next(augmentation.augment_frames([frame])), frame)
        for augmentation in augmentations
    )
    assert 0 < unchanged_count < 20
