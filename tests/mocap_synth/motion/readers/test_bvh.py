import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mocap_synth.errors import MotionError
from mocap_synth.motion.normalization import load_motion
from mocap_synth.motion.readers.bvh import MAX_BYTES, read_bvh, read_bvh_header
from mocap_synth.spec import MotionSpec
from tests.support.reference_bvh import Recording
from tests.support.rendering import get_starter_path

CHAIN_BVH = """HIERARCHY
ROOT Base
{
  OFFSET 0 0 0
  CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
  JOINT Middle
  {
    OFFSET 1 0 0
    CHANNELS 3 Zrotation Yrotation Xrotation
    End Site
    {
      OFFSET 0 1 0
    }
  }
}
MOTION
Frames: 2
Frame Time: 0.04
0 0 0 0 0 0 0 0 0
5 0 0 0 90 90 0 90 90
"""
CHAIN_HEADER = CHAIN_BVH[: CHAIN_BVH.index("0 0 0 0 0 0")]


def write_bvh(directory, content):
    path = directory / "clip.bvh"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def parse_bvh(directory, content):
    return read_bvh(write_bvh(directory, content))


def compute_positions(motion, frame=1.0):
    return motion.compute_poses(np.array([frame]))[0][0]


def test_each_joint_uses_its_own_rotation_order(tmp_path):
    # Base: Rx Ry maps x to y. Middle: Ry Rx maps y to x, which Base then maps to y.
    positions = compute_positions(parse_bvh(tmp_path, CHAIN_BVH))
    np.testing.assert_allclose(positions, [[5, 0, 0], [5, 1, 0], [5, 2, 0]], atol=1e-9)


@pytest.mark.parametrize(
    "translations", [(1, 3, 1), (0, 2, 0)], ids=["absolute", "relative to the offset"]
)
def test_non_root_joint_can_have_position_channels(tmp_path, translations):
    header = CHAIN_HEADER.replace("CHANNELS 3", "CHANNELS 6 Xposition Yposition Zposition")
    motion = parse_bvh(
        tmp_path,
        header + "\n".join(f"0 0 0 0 0 0 {translation} 0 0 0 0 0" for translation in translations),
    )
    np.testing.assert_allclose(compute_positions(motion)[1], [3, 0, 0])


def test_joint_can_have_fewer_than_three_channels(tmp_path):
    header = CHAIN_HEADER.replace("3 Zrotation Yrotation Xrotation", "1 Zrotation")
    motion = parse_bvh(tmp_path, header + "0 0 0 0 0 0 0\n0 0 0 0 0 0 90")
    np.testing.assert_allclose(compute_positions(motion)[2], [0, 0, 0], atol=1e-9)


def test_poses_match_reference_reader():
    path = get_starter_path("kick_1")
    motion = read_bvh(path)
    positions, _ = motion.compute_poses(np.arange(len(motion.values)))
    expected_positions, _ = Recording.read(path).compute_world_transforms()
    np.testing.assert_allclose(positions, np.stack(expected_positions, axis=1), atol=1e-8)


def test_interpolation_uses_shorter_arc(tmp_path):
    motion = parse_bvh(tmp_path, CHAIN_HEADER + "0 0 0 170 0 0 0 0 0\n0 0 0 -170 0 0 0 0 0")
    np.testing.assert_allclose(compute_positions(motion, 0.5)[1], [-1, 0, 0], atol=1e-9)


@pytest.mark.parametrize("joint", [0, 3])
def test_joint_trajectory_matches_full_poses(joint):
    motion = read_bvh(get_starter_path("kick_1"))
    positions, _ = motion.compute_poses(np.arange(3, len(motion.values), 2))
    trajectory = motion.compute_joint_trajectory(joint, slice(3, None, 2))
    np.testing.assert_allclose(trajectory, positions[:, joint], atol=1e-9)


def test_joint_without_channels_has_constant_trajectory(tmp_path):
    motion = parse_bvh(
        tmp_path, re.sub("CHANNELS 6.*", "CHANNELS 0", CHAIN_HEADER) + "0 0 0\n0 0 90"
    )
    trajectory = motion.compute_joint_trajectory(0, slice(None))
    np.testing.assert_array_equal(trajectory, [motion.offsets[0]] * 2)


FORMAT_VARIANTS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace(" ", "\t"),
    "braces on the same line": lambda text: re.sub(r"\n\s*\{", " {", text),
    "hierarchy on one line": lambda text: (
        text[: text.index("MOTION")].replace("\n", " ") + text[text.index("MOTION") :]
    ),
    "blank lines": lambda text: text.replace("\n", "\n \n"),
    "lower case": str.lower,
    "upper case": str.upper,
    "no trailing newline": str.rstrip,
    "end-of-file character": lambda text: text + "\x1a",
    "comments": lambda text: "# made by a tool\n" + text.replace("  JOINT", "// next\nJOINT"),
    "long header": lambda text: "# comment\n" * 5000 + text,
    "names with spaces": lambda text: text.replace("Middle", "Bip01 L Joint Offset"),
    "named end site": lambda text: text.replace("End Site", "End Site Tip"),
    "latin-1 names": lambda text: text.replace("Middle", "Épaule").encode("latin-1"),
    "too few frames declared": lambda text: text.replace("Frames: 2", "Frames: 1"),
    "one frame too many declared": lambda text: text.replace("Frames: 2", "Frames: 3"),
}


@pytest.mark.parametrize("convert_text", FORMAT_VARIANTS.values(), ids=FORMAT_VARIANTS)
def test_format_variants_give_identical_results(tmp_path, convert_text):
    expected_positions = compute_positions(parse_bvh(tmp_path, CHAIN_BVH))
    path = write_bvh(tmp_path, convert_text(CHAIN_BVH))
    np.testing.assert_array_equal(compute_positions(read_bvh(path)), expected_positions)
    assert read_bvh_header(path).frame_time == 0.04


def test_joint_name_preserves_spaces(tmp_path):
    motion = parse_bvh(tmp_path, CHAIN_BVH.replace("Middle", "Bip01 L Calf"))
    assert motion.names[1] == "Bip01 L Calf"


def test_header_reader_ignores_frame_data(tmp_path):
    header = read_bvh_header(write_bvh(tmp_path, CHAIN_HEADER + "invalid"))
    assert (header.frame_count, header.frame_time) == (2, 0.04)
    assert "JOINT Middle" in header.hierarchy


@pytest.mark.parametrize("read_file", [read_bvh, read_bvh_header])
@pytest.mark.parametrize(
    ("content", "expected_cause"),
    [
        ("", "no HIERARCHY"),
        ("<html>Not found</html>", "no HIERARCHY"),
        (CHAIN_BVH.encode("utf-16"), "save it as UTF-8"),
        (CHAIN_BVH[:200], "no MOTION"),
        (CHAIN_BVH.replace("0.04", "0"), "Frame Time is 0"),
        (CHAIN_BVH.replace("Frames: 2", "Frames: inf"), "Frames is 'inf'"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_invalid_header_error_names_file_and_cause(tmp_path, read_file, content, expected_cause):
    with pytest.raises(MotionError, match=f"clip.bvh: .*{expected_cause}"):
        read_file(write_bvh(tmp_path, content))


@pytest.mark.parametrize(
    ("content", "expected_cause"),
    [
        (CHAIN_BVH[:-8], "line 20: 6 values, but the skeleton has 9"),
        (CHAIN_BVH.replace("Frames: 2", "Frames: 200"), "declares 200 frames, but .* contains 2"),
        (CHAIN_BVH.replace("5 0 0", "nan 0 0"), "line 20: a value is 'nan'"),
        (CHAIN_BVH.replace("5 0 0", "5,5 0 0"), "use a point for decimals"),
        (CHAIN_BVH.replace("OFFSET 1 0 0", "OFFSET 1 0"), "Middle needs one OFFSET"),
        (CHAIN_BVH.replace("CHANNELS 3", "CHANNELS 4"), "Middle has invalid channels"),
        (CHAIN_BVH.replace("  }\n}", "  }"), "braces"),
        (CHAIN_BVH.replace("ROOT", "JOINT a {\n" * 500 + "JOINT"), "200 nesting levels"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_invalid_hierarchy_or_frames_error_names_file_and_cause(tmp_path, content, expected_cause):
    with pytest.raises(MotionError, match=f"clip.bvh: .*{expected_cause}"):
        parse_bvh(tmp_path, content)


@pytest.mark.parametrize(
    ("row", "expected_cause"),
    [
        ("0 0 0 0 0 0 0 0", "8 values"),
        ("0 0 0 0 0 0 0 0 0 0", "10 values"),
        ("0 0 0 nan 0 0 0 0 0", "a value is 'nan'"),
        ("0 0 0 0 0 0 0 0\n0 0 0 0 0 0 0 0 0 0", "8 values"),
        ("0 0 0 1e30 0 0 0 0 0", "a value is '1e"),
        ("0 0 0 1.#INF 0 0 0 0 0", "a value is '1.#INF'"),
    ],
)
def test_malformed_row_raises_before_access(tmp_path, row, expected_cause):
    rows = ["0 0 0 0 0 0 0 0 0"] * 700
    rows[600] = row
    with pytest.raises(MotionError, match=f"clip.bvh: line 619: {expected_cause}"):
        parse_bvh(tmp_path, CHAIN_HEADER + "\n".join(rows))


@pytest.mark.parametrize("token", ["1.2.3", "-", "99999999999"])
def test_invalid_numeric_token_raises_on_access(tmp_path, token):
    with pytest.raises(MotionError, match=f"clip.bvh: line 20: a value is '{token}'"):
        compute_positions(parse_bvh(tmp_path, CHAIN_BVH.replace("5 0 0", f"{token} 0 0")))


def test_file_above_size_limit_is_rejected(tmp_path):
    with (tmp_path / "oversized.bvh").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(MotionError, match="limit of 512 MB"):
        read_bvh(tmp_path / "oversized.bvh")


@pytest.fixture(scope="module")
def short_walk_path(tmp_path_factory):
    recording = Recording.read(get_starter_path("walk_1"))
    recording.values = recording.values[:5]
    return recording.write(tmp_path_factory.mktemp("fuzz") / "walk.bvh")


TOKEN_STRATEGY = st.sampled_from(
    ["", "{", "}", "0", "-1e8", "nan", "JOINT", "End Site", "ROOT a {", "\n", "\0"]
)


@pytest.mark.filterwarnings("error")
@given(
    edits=st.lists(st.tuples(st.floats(0, 0.999), TOKEN_STRATEGY | st.text(max_size=3)), max_size=3)
)
def test_fuzzed_file_gives_finite_poses_or_motion_error(short_walk_path, edits):
    tokens = re.split(r"(\s+)", short_walk_path.read_text())
    for relative_position, token in edits:
        tokens[int(relative_position * len(tokens)) // 2 * 2] = token
    path = short_walk_path.with_name("edited.bvh")
    path.write_bytes("".join(tokens).encode(errors="replace"))
    try:
        motion = load_motion(MotionSpec(str(path)), 25)
    except MotionError as error:
        assert str(error).startswith(f"{path}: ")
    else:
        assert np.isfinite(motion.poses.positions).all()
