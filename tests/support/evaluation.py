"""Helpers for tests of evaluation protocols and reports."""

from actlets_common.parallel.local_executor import LocalExecutor
from actlets_recognition.evaluation.protocols import open_protocol
from actlets_recognition.evaluation.runner import evaluate_protocol
from tests.support.fake_channels import FirstFrameChannel, WhitenedFirstFrameChannel


def create_empty_files(root, *relative_paths):
    for relative_path in relative_paths:
        path = root / relative_path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


def list_clip_paths(protocol, indices=None):
    """Return the relative paths of the examples at `indices`, or of all examples."""
    examples = protocol.examples
    if indices is not None:
        examples = [examples[index] for index in indices]
    return [example.source.path.relative_to(protocol.directory).as_posix() for example in examples]


def list_folds(protocol):
    return protocol.split_examples(protocol.examples)


def evaluate_fake_channels(protocol):
    """Evaluate two fake channels, named "actlet" and "bof", in this process."""
    channels = [FirstFrameChannel(), WhitenedFirstFrameChannel()]
    return evaluate_protocol(protocol, channels, LocalExecutor(1), cache=False)


def evaluate_directory(protocol_name, directory):
    return evaluate_fake_channels(open_protocol(protocol_name, directory))
