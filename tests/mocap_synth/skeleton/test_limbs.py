import numpy as np
import pytest

from mocap_synth.errors import MotionError
from mocap_synth.skeleton.limbs import LIMB_JOINTS, JointMatchError, find_humanoid
from tests.support.reference_bvh import Joint, Recording
from tests.support.rendering import compute_named_joints, get_starter_path

# A skeleton is three chains (trunk, arm, leg) of "name@x,y,z" tokens, from parent to child. The
# prefix ^ marks the arm's parent, _ the leg's parent, and * a limb joint. ~ stands for a space.
SKELETONS = {
    "mixamo": (
        "_mixamorig:Hips@0,0,100 mixamorig:Spine@0,0,110 ^mixamorig:Spine2@0,0,135 "
        "mixamorig:Neck@0,0,150 mixamorig:Head@0,-2,160 mixamorig:HeadTop_End@0,-4,180",
        "{S}Shoulder@6,0,144 *{S}Arm@18,0,143 *{S}ForeArm@46,0,143 *{S}Hand@74,0,143 "
        "{S}HandMiddle1@86,0,143 {S}HandMiddle4@96,0,143",
        "*{S}UpLeg@9,0,94 *{S}Leg@9,0,52 *{S}Foot@9,2,9 {S}ToeBase@9,-10,1 {S}Toe_End@9,-19,1",
    ),
    "biped": (
        "Bip01~Pelvis@0,0,90 _Bip01~Spine@0,0,102 Bip01~Spine2@0,0,132 ^Bip01~Neck@0,0,152 "
        "Bip01~Head@0,0,160 @0,0,180",
        "Bip01~{L}~Clavicle@7,0,146 *Bip01~{L}~UpperArm@21,0,143 *Bip01~{L}~Forearm@42,0,123 "
        "*Bip01~{L}~Hand@59,-8,105 @65,-10,98",
        "*Bip01~{L}~Thigh@9,0,90 *Bip01~{L}~Calf@11,-2,50 *Bip01~{L}~Foot@12,1,10 @15,-12,0",
    ),
    "xsens": (
        "_Hips@0,0,96 Chest@0,0,106 Chest2@0,0,116 ^Chest4@0,0,136 Neck@0,0,150 Head@0,0,160 "
        "@0,0,178",
        "{S}Collar@3,0,143 *{S}Shoulder@18,0,143 *{S}Elbow@48,0,143 *{S}Wrist@73,0,143 @91,0,143",
        "*{S}Hip@8,0,96 *{S}Knee@8,0,52 *{S}Ankle@8,0,9 {S}Toe@8,-16,2 @8,-23,1",
    ),
    "kinect": (
        "_SpineBase@0,0,92 SpineMid@0,0,122 ^SpineShoulder@0,0,144 Neck@0,0,151 Head@0,0,166",
        "*Shoulder{S}@18,0,141 *Elbow{S}@44,0,141 *Wrist{S}@68,0,141 Hand{S}@75,0,141 "
        "HandTip{S}@83,0,141",
        "*Hip{S}@8,0,91 *Knee{S}@9,0,50 *Ankle{S}@9,0,9 Foot{S}@9,-12,2",
    ),
    "smpl": (
        "_Pelvis@0,0,95 Spine1@0,3,106 Spine2@0,0,120 ^Spine3@0,0,126 Neck@0,3,147 Head@0,-2,155",
        "{L}_Collar@8,2,138 *{L}_Shoulder@18,3,142 *{L}_Elbow@44,5,141 *{L}_Wrist@70,5,142 "
        "{L}_Hand@78,6,141",
        "*{L}_Hip@7,0,86 *{L}_Knee@10,0,48 *{L}_Ankle@9,4,8 {L}_Foot@12,-8,2",
    ),
    "genesis": (
        "_hip@0,0,104 abdomenLower@0,0,107 ^chestUpper@0,0,137 neckLower@0,2,155 head@0,2,165 "
        "@0,0,180",
        "{l}Collar@4,0,148 *{l}ShldrBend@16,2,147 {l}ShldrTwist@29,2,147 *{l}ForearmBend@43,3,147 "
        "{l}ForearmTwist@55,1,147 *{l}Hand@69,-1,147 @79,-2,147",
        "*{l}ThighBend@8,0,96 {l}ThighTwist@9,0,75 *{l}Shin@10,0,52 *{l}Foot@11,3,7 "
        "{l}Toe@12,-10,1",
    ),
    "under a reference joint, in another language": (
        "Wurzel@0,0,0 _Becken@0,0,100 ^Brust@0,0,135 Hals@0,0,150 Kopf@0,0,160 @0,0,180",
        "*Oberarm{n}@18,0,143 *Unterarm{n}@46,0,143 *Pranke{n}@72,0,143 @88,0,143",
        "*Schenkel{n}@9,0,94 *Wade{n}@9,0,52 *Fuss{n}@9,2,9 @9,-14,1",
    ),
}


def build_skeleton(trunk, arm, leg):
    """Return the names, parents and positions (1, J, 3), and the indices of LIMB_JOINTS."""
    names, parents, positions, indices_by_prefix = [], [], [], {}

    def add_chain(chain, parent, sign=1):
        for token in chain.split():
            name, coordinates = token.split("@")
            indices_by_prefix.setdefault(name[:1], []).append(len(names))
            names.append(name.lstrip("*^_").replace("~", " "))
            parents.append(parent)
            positions.append(np.array(coordinates.split(","), float) * [sign, 1, 1])
            parent = len(names) - 1

    add_chain(trunk, -1)
    for chain, parent_prefix in ((arm, "^"), (leg, "_")):
        for side, sign in (("Right", -1), ("Left", 1)):
            side_tokens = {"S": side, "L": side[0], "l": side[0].lower(), "n": 2 + sign}
            add_chain(chain.format(**side_tokens), indices_by_prefix[parent_prefix][0], sign)
    limb_indices = np.reshape(indices_by_prefix["*"], (2, 2, 3))[:, ::-1].swapaxes(1, 2)
    return names, parents, np.array([positions]), limb_indices.ravel().tolist()


def get_limb_indices(body):
    pairs, joints = (body.arms, body.legs), ("root", "middle", "end")
    return [getattr(limb, joint) for pair in pairs for joint in joints for limb in pair]


@pytest.mark.parametrize("scheme", SKELETONS)
def test_limbs_are_identified_in_known_naming_schemes(scheme):
    names, parents, positions, expected_indices = build_skeleton(*SKELETONS[scheme])
    body = find_humanoid(names, parents, positions, {})
    assert get_limb_indices(body) == expected_indices
    assert names[body.head].lower().endswith(("head", "kopf"))


@pytest.mark.parametrize("scheme", SKELETONS)
def test_limbs_are_identified_without_name_hints(scheme):
    names, parents, positions, expected_indices = build_skeleton(*SKELETONS[scheme])
    generic_names = [name and f"bone{index}" for index, name in enumerate(names)]
    assert (
        get_limb_indices(find_humanoid(generic_names, parents, positions, {})) == expected_indices
    )


@pytest.mark.parametrize("name", ["Ponytail", "Bip01 Footsteps", "Extra"])
@pytest.mark.parametrize(("parent", "start_position"), [(4, [0, 12, 170]), (0, [0, 0, 0])])
def test_long_extra_branch_is_not_a_limb(name, parent, start_position):
    names, parents, positions, expected_indices = build_skeleton(*SKELETONS["mixamo"])
    parents = [*parents, parent, *range(len(names), len(names) + 3)]
    names = [*names, *(f"{name}{index}" for index in range(4))]
    positions = np.hstack([positions, [start_position - np.outer([0, 30, 60, 90], [0, 0, 1])]])
    assert get_limb_indices(find_humanoid(names, parents, positions, {})) == expected_indices


def test_toe_direction_overrides_swapped_side_names():
    names, parents, positions, expected_indices = build_skeleton(*SKELETONS["kinect"])
    swapped_names = [
        name.replace("Left", "#").replace("Right", "Left").replace("#", "Right") for name in names
    ]
    assert (
        get_limb_indices(find_humanoid(swapped_names, parents, positions, {})) == expected_indices
    )


def test_joint_map_resolves_ambiguous_sides():
    names, parents, positions, expected_indices = build_skeleton(*SKELETONS["xsens"])
    names, planar_positions = [f"bone{index}" for index in range(len(names))], positions * [1, 0, 1]
    with pytest.raises(JointMatchError, match="cannot find these joints: left_shoulder, right_s"):
        find_humanoid(names, parents, planar_positions, {})
    full_map = {
        joint: names[index] for joint, index in zip(LIMB_JOINTS, expected_indices, strict=True)
    }
    partial_map = {joint: full_map[joint] for joint in ("left_knee", "right_wrist")}
    for joint_map in (full_map, partial_map):
        body = find_humanoid(names, parents, planar_positions, joint_map)
        assert get_limb_indices(body) == expected_indices


def test_renaming_one_joint_does_not_change_result(tmp_path):
    original_path, path = get_starter_path("walk_1"), tmp_path / "walk.bvh"
    path.write_text(original_path.read_text().replace("LeftUpLeg", "Renamed"))
    np.testing.assert_array_equal(
        compute_named_joints(path)["left_knee"], compute_named_joints(original_path)["left_knee"]
    )


@pytest.mark.parametrize(
    ("joint_map", "expected_cause"),
    [
        ({"left_knee": "Shin"}, "lacks: left_knee: 'Shin'"),
        ({"left_knee": "Head"}, "do not form a parent-to-child chain.* left_knee: Head"),
    ],
)
def test_invalid_joint_map_error_names_file_and_joint(joint_map, expected_cause):
    with pytest.raises(MotionError, match=f"synthetic_walk_1.bvh: .*{expected_cause}"):
        compute_named_joints(get_starter_path("walk_1"), joint_map=joint_map)


def test_non_humanoid_error_lists_unmatched_joints(tmp_path):
    channels = ["Zrotation", "Xrotation", "Yrotation"]
    joints = [
        Joint(f"Bone{index}", index - 1, np.array([0, 1.0, 0]), channels) for index in range(5)
    ]
    path = Recording(joints, np.zeros((3, 15)), 0.04).write(tmp_path / "chain.bvh")
    with pytest.raises(MotionError, match=r"chain.bvh: cannot find .*left_hip.*overrides.*Bone4"):
        compute_named_joints(path)
