# The public names. Type checkers read this file, and __init__.py loads the names from it.

from actlets_common.downloads import download
from actlets_common.errors import ActletsError
from actlets_common.video.source import Video
from actlets_recognition.classification.estimators import ActletClassifier, ActletTransformer
from actlets_recognition.classification.model import Model, load_model, predict
from actlets_recognition.fitting import fit
from actlets_recognition.grouping.videos import group_videos
from actlets_recognition.inference.detection import find_actlets
from actlets_recognition.inference.detection_files import detect
from actlets_recognition.inference.timeline_files import write_timeline
from actlets_recognition.inference.timelines import timeline
from actlets_recognition.stip import extract_video_stips, write_stips
from actlets_render.dataset.reader import Dataset
from actlets_render.dataset.windows import ClipWindows
from actlets_render.release.build import release_dataset as release
from actlets_render.release.verify import verify_dataset as verify
from actlets_render.viewer.page import view_dataset as view
from actlets_training.train import train_bank as train

from .demo import run_demo
from .evaluation import evaluate
from .rendering import plan_render, render

__all__ = [
    "ActletClassifier",
    "ActletTransformer",
    "ActletsError",
    "ClipWindows",
    "Dataset",
    "Model",
    "Video",
    "detect",
    "download",
    "evaluate",
    "extract_video_stips",
    "find_actlets",
    "fit",
    "group_videos",
    "load_model",
    "plan_render",
    "predict",
    "release",
    "render",
    "run_demo",
    "timeline",
    "train",
    "verify",
    "view",
    "write_stips",
    "write_timeline",
]
