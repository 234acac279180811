import platform

import numpy as np
import pytest

from actlets_common.video import writer
from tests.support.synthetic_datasets import make_texture


def encode_translating_texture(path):
    texture = make_texture((120, 160))
    with writer.open_video_writer(path, 25, 18) as write_frame:
        for offset in range(20):
            write_frame(np.dstack([np.roll(texture, offset, axis=1)] * 3))
    return path.read_bytes()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="selects an x86 instruction set")
def test_encoded_bytes_do_not_depend_on_the_instruction_set(tmp_path, monkeypatch):
    expected_bytes = encode_translating_texture(tmp_path / "native.mp4")
    monkeypatch.setattr(writer, "_SEARCH_PARAMETERS", f"{writer._SEARCH_PARAMETERS}:asm=SSSE3")
    assert encode_translating_texture(tmp_path / "ssse3.mp4") == expected_bytes
