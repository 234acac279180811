"""The public datasets: their URLs, terms and credits."""

from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from ..errors import ActletsError


@dataclass(frozen=True)
class Archive:
    """A zip file, and the name of the directory that it is unpacked into."""

    base_url: str
    file_name: str
    directory_name: str
    expected_md5: str | None = None

    @property
    def url(self) -> str:
        return f"{self.base_url}/{self.file_name}"


@dataclass(frozen=True)
class PublicDataset:
    """The metadata and the archives of a dataset."""

    name: str
    title: str
    terms: str
    credit: str
    archives: tuple[Archive, ...]
    contains_motions: bool = False

    def build_next_command(self, directory: str) -> list[str]:
        """Return the command line that renders or evaluates the dataset in `directory`."""
        if self.contains_motions:
            return ["actlets", "render", "--motions", directory]
        return ["actlets", "evaluate", self.name, directory, "--out", f"{self.name}-results"]

    def copy_with_mirror(self, mirror_url: str) -> PublicDataset:
        """Return a copy whose archives are fetched, by file name, from `mirror_url`."""
        if not _is_base_url(mirror_url):
            # The message omits the URL, which may contain a password.
            raise ActletsError(
                "--mirror must be the http://, https:// or file:/// URL of a directory, "
                "with no user name, query or space."
            )
        archives = (replace(archive, base_url=mirror_url.rstrip("/")) for archive in self.archives)
        return replace(self, archives=tuple(archives))


def _is_base_url(url: str) -> bool:
    try:
        url_parts = urlsplit(url)
        if url_parts.scheme == "file":
            return not url_parts.netloc and url_parts.path.startswith("/")
        is_http = (
            url_parts.scheme in {"http", "https"}
            and bool(url_parts.hostname)
            and url_parts.port != 0
        )
    except ValueError:
        return False
    return is_http and url_parts.username is None and not set(url) & set("?# ")


_CMU_URL = "https://codewelt.com/dl/cmuconvert"
_CMU_SUBJECT_RANGES = (
    "01-09 10-14 15-19 20-29 30-34 35-39 40-45 46-56 60-75 76-80 81-85 86-94 "
    "102-111 113-128 131-135 136-140 141-144"
)
_UCF_URL = "https://www.crcv.ucf.edu/data"
_JHMDB_URL = "https://files.is.tue.mpg.de/jhmdb"
_WEIZMANN_URL = "https://www.wisdom.weizmann.ac.il/~vision/VideoAnalysis/Demos/SpaceTimeActions/DB"
_WEIZMANN_CLASS_NAMES = "bend jack jump pjump run side skip walk wave1 wave2"
_RESEARCH_TERMS = "Published for research. Ask its publisher before any other use."

_DATASETS = (
    PublicDataset(
        "cmu",
        "CMU motion capture database, as BVH (2,548 clips)",
        "Anyone may use, change and share it, but not sell the data itself.",
        "mocap.cs.cmu.edu, funded by NSF EIA-0196217. BVH conversion by Bruce Hahne.",
        tuple(
            Archive(_CMU_URL, f"cmuconvert-mb2-{subject_range}.zip", subject_range)
            for subject_range in _CMU_SUBJECT_RANGES.split()
        ),
        contains_motions=True,
    ),
    PublicDataset(
        "ucf-sports",
        "UCF-Sports (150 clips)",
        _RESEARCH_TERMS,
        "Rodriguez, Ahmed and Shah, 2008. University of Central Florida.",
        (Archive(_UCF_URL, "ucf_sports_actions.zip", "ucf_sports_actions"),),
    ),
    PublicDataset(
        "youtube",
        "YouTube Actions, original release",
        _RESEARCH_TERMS,
        "Liu, Luo and Shah, 2009. University of Central Florida.",
        (Archive(_UCF_URL, "YouTube_DataSet_Annotated.zip", "action_youtube_naudio"),),
    ),
    PublicDataset(
        "jhmdb",
        "J-HMDB videos and splits (928 clips)",
        _RESEARCH_TERMS,
        "Jhuang, Gall, Zuffi, Schmid and Black, 2013, from HMDB51 (Kuehne et al., 2011).",
        (
            Archive(
                _JHMDB_URL,
                "JHMDB_video.zip",
                "ReCompress_Videos",
                "0aca5af988892c8c2afe652a30544b8c",
            ),
            Archive(_JHMDB_URL, "splits.zip", "splits", "15b9f2f7a99d63c07f3be0c9ecde43b5"),
        ),
    ),
    PublicDataset(
        "weizmann",
        "Weizmann actions (93 clips)",
        _RESEARCH_TERMS,
        "Gorelick, Blank, Shechtman, Irani and Basri, 2007. Weizmann Institute of Science.",
        tuple(
            Archive(_WEIZMANN_URL, f"{name}.zip", name) for name in _WEIZMANN_CLASS_NAMES.split()
        ),
    ),
)
DATASETS_BY_NAME = {dataset.name: dataset for dataset in _DATASETS}


def find_dataset(name: str) -> PublicDataset:
    """Return the dataset with the case-insensitive `name`, or raise an ActletsError."""
    if name.lower() not in DATASETS_BY_NAME:
        raise ActletsError(f"unknown dataset {name!r}. Choose from: {', '.join(DATASETS_BY_NAME)}.")
    return DATASETS_BY_NAME[name.lower()]
