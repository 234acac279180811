"""The body shapes and outfits of the ten bundled characters."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class BodyShape:
    """`muscle`, `weight` and `leg_length` are in [-1, 1]."""

    sex: str
    age_years: int
    height_metres: float
    ancestry: dict[str, float]
    muscle: float = 0.0
    weight: float = 0.0
    leg_length: float = 0.0
    extra_targets: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Wearable:
    """One of MakeHuman's assets, or some of its connected components.

    `components` are indexed by decreasing size. `contrast` scales the texture's pattern under
    `colour`. `length_fraction` shortens trousers. Below `min_triangle_count`, inner components
    would intersect the outer ones.
    """

    asset: str
    colour: str | None = None
    contrast: float = 1.0
    components: tuple[int, ...] | None = None
    length_fraction: float | None = None
    min_triangle_count: int = 0


@dataclass(frozen=True)
class CharacterDefinition:
    description: str
    shape: BodyShape
    skin: str
    eyes: str
    brows: Wearable
    hair: Wearable
    upper: Wearable
    lower: Wearable
    shoes: Wearable
    upper_is_inside: bool = False


def _build_obesity_targets(strength: float) -> dict[str, float]:
    """Return shape target weights that extend MakeHuman's limited `weight` slider."""
    target_templates = (
        "arms/{}-upperarm-fat-incr",
        "legs/{}-upperleg-fat-incr",
        "legs/{}-lowerleg-fat-incr",
    )
    return {
        template.format(side): 0.6 * strength for template in target_templates for side in "lr"
    } | {
        "stomach/stomach-pregnant-incr": 0.5 * strength,
        "torso/measure-waist-circ-incr": strength,
        "torso/torso-scale-horiz-incr": 0.35 * strength,
        "torso/torso-scale-depth-incr": 0.35 * strength,
        "hip/hip-scale-horiz-incr": 0.3 * strength,
        "head/head-fat-incr": 0.7 * strength,
    }


CHARACTERS = {
    "woman_athletic": CharacterDefinition(
        "A muscular young woman with a ponytail, in a pink sports top and black leggings",
        BodyShape("female", 25, 1.72, {"african": 0.4, "caucasian": 0.6}, muscle=0.9, weight=0.1),
        skin="young_african_female",
        eyes="brown",
        brows=Wearable("eyebrow010", "#1e1512"),
        hair=Wearable("ponytail01", "#2a1c15", 0.5),
        upper=Wearable("female_sportsuit01", "#dc3f80", components=(0,)),
        lower=Wearable("female_sportsuit01", "#26262b", components=(1,)),
        shoes=Wearable("shoes05"),
    ),
    "woman_tall": CharacterDefinition(
        "A tall, slim young woman with long fair hair, in a green T-shirt and denim shorts",
        BodyShape("female", 25, 1.82, {"caucasian": 1.0}, weight=-0.6, leg_length=0.3),
        skin="young_caucasian_female",
        eyes="blue",
        brows=Wearable("eyebrow001", "#6b4f30"),
        hair=Wearable("long01", "#b58f55", 0.8, components=(0,)),
        upper=Wearable("female_casualsuit02", "#2f9150", components=(1,)),
        lower=Wearable("female_casualsuit02", components=(0,)),
        shoes=Wearable("shoes06"),
    ),
    "woman_heavy": CharacterDefinition(
        "A heavy middle-aged woman with an afro, in a yellow T-shirt and dark jeans",
        BodyShape(
            "female",
            46,
            1.65,
            {"african": 1.0},
            muscle=-0.3,
            weight=1.0,
            extra_targets=_build_obesity_targets(0.8),
        ),
        skin="middleage_african_female",
        eyes="brown",
        brows=Wearable("eyebrow002", "#15100e"),
        hair=Wearable("afro01", "#1b1411", 0.4),
        upper=Wearable("female_casualsuit01", "#e6b422", components=(0,)),
        lower=Wearable("female_casualsuit01", "#25335a", 0.6, components=(1,)),
        shoes=Wearable("shoes01"),
    ),
    "woman_elderly": CharacterDefinition(
        "An elderly woman with a white bob, in a striped violet blouse and beige trousers",
        BodyShape(
            "female",
            76,
            1.59,
            {"caucasian": 1.0},
            -0.5,
            0.5,
            extra_targets=_build_obesity_targets(0.2),
        ),
        skin="old_caucasian_female",
        eyes="grey",
        brows=Wearable("eyebrow003", "#857d76"),
        hair=Wearable("bob02", "#b4b2b0", 0.7, components=(0,)),
        upper=Wearable("female_elegantsuit01", "#6b4a9b", 0.9, components=(0,)),
        lower=Wearable("female_casualsuit01", "#bfae90", 0.4, components=(1,)),
        shoes=Wearable("shoes04"),
    ),
    "woman_petite": CharacterDefinition(
        "A small, slight woman with a black bob, in a red sweater and cropped white trousers",
        BodyShape("female", 32, 1.53, {"asian": 1.0}, muscle=-0.2, weight=-0.3),
        skin="young_asian_female",
        eyes="brown",
        brows=Wearable("eyebrow010", "#15100e"),
        hair=Wearable("bob01"),
        upper=Wearable("male_casualsuit02", "#b5242a", components=(0,)),
        lower=Wearable("male_casualsuit02", "#dcdad3", 0.35, components=(1,), length_fraction=0.72),
        shoes=Wearable("shoes02"),
    ),
    "man_athletic": CharacterDefinition(
        "A muscular young man with cropped hair, in an orange T-shirt and grey shorts",
        BodyShape(
            "male",
            25,
            1.84,
            {"african": 1.0},
            1.0,
            0.5,
            extra_targets={"torso/torso-vshape-incr": 0.4},
        ),
        skin="young_african_male",
        eyes="brown",
        brows=Wearable("eyebrow012", "#120e0c"),
        hair=Wearable("short01", "#171311", 0.5),
        upper=Wearable("male_casualsuit04", "#e86f1c", components=(1,)),
        lower=Wearable("male_casualsuit04", "#55595e", 0.5, components=(0,), length_fraction=0.46),
        shoes=Wearable("shoes05"),
    ),
    "man_heavy": CharacterDefinition(
        "A heavy middle-aged man with red hair, in a white T-shirt and blue overalls",
        BodyShape(
            "male",
            50,
            1.77,
            {"caucasian": 1.0},
            muscle=-0.2,
            weight=1.0,
            extra_targets=_build_obesity_targets(1.0),
        ),
        skin="middleage_caucasian_male",
        eyes="green",
        brows=Wearable("eyebrow009", "#63361d"),
        hair=Wearable("short02", "#86471f"),
        upper=Wearable("male_worksuit01", "#e2e0da", components=(1,)),
        lower=Wearable("male_worksuit01", "#2f5fae", 0.7, components=(0, 2, 3, 4, 5)),
        shoes=Wearable("shoes02"),
        upper_is_inside=True,
    ),
    "man_elderly": CharacterDefinition(
        "A short elderly man with grey hair, in an olive jacket and brown trousers",
        BodyShape("male", 78, 1.63, {"asian": 1.0}, muscle=-0.5, weight=0.2),
        skin="old_asian_male",
        eyes="brown",
        brows=Wearable("eyebrow012", "#8a8784"),
        hair=Wearable("short02", "#a3a2a0"),
        upper=Wearable(
            "male_casualsuit05", "#667045", components=(0, 2, 3), min_triangle_count=1300
        ),
        lower=Wearable("male_casualsuit05", "#5c4230", 0.5, components=(1,)),
        shoes=Wearable("shoes04"),
    ),
    "man_tall": CharacterDefinition(
        "A very tall middle-aged man with dark hair, in a charcoal suit and tie",
        BodyShape(
            "male", 42, 1.95, {"african": 0.5, "caucasian": 0.5}, weight=-0.2, leg_length=0.3
        ),
        skin="middleage_african_male",
        eyes="brownlight",
        brows=Wearable("eyebrow009", "#120e0c"),
        hair=Wearable("short04"),
        upper=Wearable("male_elegantsuit01", "#3b404c", components=(0,)),
        lower=Wearable("male_elegantsuit01", "#3b404c", 0.5, components=(1,)),
        shoes=Wearable("shoes03"),
    ),
    "man_slim": CharacterDefinition(
        "A thin young man with a brown fringe, in a striped turquoise shirt and blue jeans",
        BodyShape("male", 25, 1.73, {"caucasian": 0.7, "asian": 0.3}, muscle=-0.3, weight=-0.9),
        skin="young_caucasian_male",
        eyes="bluegreen",
        brows=Wearable("eyebrow001", "#33221a"),
        hair=Wearable("short03", "#4a3222", 0.7),
        upper=Wearable("male_casualsuit03", "#2a9da6", components=(0,)),
        lower=Wearable("male_casualsuit03", components=(1,)),
        shoes=Wearable("shoes01"),
    ),
}
