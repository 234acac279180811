import shutil

import pytest

from actlets_common.errors import ActletsError
from actlets_common.parallel.local_executor import LocalExecutor
from actlets_common.video.source import Video
from actlets_recognition.features import clip
from actlets_recognition.features.cache import FeatureCache, open_feature_cache
from actlets_recognition.features.extraction import ClipSource, extract_features
from tests.support.fake_channels import (
    FirstFrameChannel,
    WhitenedFirstFrameChannel,
    write_noise_clip,
)
from tests.support.videos import make_noise_frames, write_video


@pytest.fixture
def cache(tmp_path):
    return FeatureCache(tmp_path / "cache")


@pytest.fixture
def source(tmp_path):
    return ClipSource(write_noise_clip(tmp_path / "clip", seed=0))


def count_extractions(source, cache, height=8):
    """Return 1 if the features of `source` are computed, or 0 if they are cached."""
    channel = FirstFrameChannel(height)
    extract_features([source], [channel], cache, LocalExecutor(1))
    return channel.extract_count


def test_features_are_cached_by_content_and_settings(tmp_path, source, cache):
    assert count_extractions(source, cache) == 1
    assert count_extractions(source, cache) == 0
    copy_path = shutil.copytree(source.path, tmp_path / "copy")
    assert count_extractions(ClipSource(copy_path), cache) == 0
    assert count_extractions(source, cache, height=4) == 1
    assert count_extractions(ClipSource(source.path, mirrored=True), cache) == 1
    assert count_extractions(ClipSource(source.path, fps=10), cache) == 1
    write_noise_clip(source.path, seed=1)
    assert count_extractions(source, cache) == 1


def test_corrupt_cache_entry_is_recomputed(source, cache):
    result = extract_features([source], [FirstFrameChannel()], cache, LocalExecutor(1))
    entry = result.clips[source].entries["actlet"]
    content = bytearray(entry.path.read_bytes())
    entry.path.write_bytes(content[:100])
    assert count_extractions(source, cache) == 1
    content[250] ^= 1
    entry.path.write_bytes(content)
    with pytest.raises(ActletsError, match="the cache entry was corrupt"):
        entry.read()
    assert count_extractions(source, cache) == 1


def test_temporary_cache_is_deleted(source):
    for _ in range(2):
        with open_feature_cache(LocalExecutor(1), persistent=False) as cache:
            assert count_extractions(source, cache) == 1
        assert not cache.directory.exists()


def test_cached_warning_names_the_current_path(tmp_path, cache):
    content = bytearray(write_video(tmp_path / "a.avi", make_noise_frames(5)).read_bytes())
    content[content.index(b"strh") + 40] = 50  # The header's frame count.
    channel = FirstFrameChannel()
    for path in (tmp_path / "b.avi", tmp_path / "c.avi"):
        path.write_bytes(content)
        result = extract_features([ClipSource(path)], [channel], cache, LocalExecutor(1))
        assert result.warnings == [
            f"{path}: the header declares 2.00 s, but the stream contains 0.20 s"
        ]
    assert channel.extract_count == 1


@pytest.mark.parametrize(("max_cached_bytes", "expected_decode_count"), [(1000, 1), (100, 2)])
def test_channels_share_decoded_frames_up_to_a_size_limit(
    source, cache, monkeypatch, max_cached_bytes, expected_decode_count
):
    decode_frames, decoded_paths = Video.frames, []

    def record_decode(video, **options):
        decoded_paths.append(video.path)
        return decode_frames(video, **options)

    monkeypatch.setattr(clip, "_MAX_CACHED_BYTES", max_cached_bytes)
    monkeypatch.setattr(Video, "frames", record_decode)
    channels = [FirstFrameChannel(), WhitenedFirstFrameChannel()]
    extract_features([source], channels, cache, LocalExecutor(1))
    assert len(decoded_paths) == expected_decode_count
