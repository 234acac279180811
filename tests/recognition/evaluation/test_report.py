import json
import os
import re
import shutil
from collections import defaultdict

import numpy as np
import pytest

from actlets.cli.evaluate import evaluate
from actlets_common.parallel.local_executor import LocalExecutor
from actlets_common.video.frame_files import select_frame_files
from actlets_recognition.evaluation.protocols import Fold, open_protocol
from actlets_recognition.evaluation.protocols.ucf_sports import UcfSportsProtocol
from actlets_recognition.evaluation.report import write_report
from actlets_recognition.evaluation.runner import evaluate_protocol
from tests.support.evaluation import evaluate_directory
from tests.support.fake_channels import FirstFrameChannel, write_noise_clip


def generate_report(protocol_name, dataset_directory, output_directory):
    """Evaluate a dataset, and return the parsed results.json and the text of report.html."""
    write_report(evaluate_directory(protocol_name, dataset_directory), output_directory)
    results = json.loads((output_directory / "results.json").read_text())
    return results, (output_directory / "report.html").read_text(encoding="utf-8")


def test_results_json_has_the_documented_keys(tmp_path):
    for seed, name in enumerate(["ann_run", "bob_run", "ann_walk", "bob_walk"]):
        write_noise_clip(tmp_path / "clips" / name, seed)
    (tmp_path / "clips" / "cy_run.avi").touch()
    results, _ = generate_report("weizmann", tmp_path / "clips", tmp_path / "out")
    assert list(results) == [
        *("format_version", "actlets_version", "protocol", "clips", "classes", "folds", "partial"),
        *("coverage", "channels", "failed", "warnings", "notes", "settings", "predictions"),
        *("content_groups", "paper"),
    ]
    assert list(results["channels"]["combined"]) == [
        *("mean_class_accuracy", "interval", "per_class", "per_class_interval", "confusion"),
    ]
    assert results["failed"] == [{"clip": "cy_run.avi", "error": "cy_run.avi: the file is empty"}]
    assert list(results["settings"]) == ["C", "channels"]
    assert list(results["predictions"][0]) == ["clip", "run", "label", "predicted"]


@pytest.mark.skipif(os.name != "posix", reason="uses file names that are invalid on Windows")
def test_report_escapes_class_and_clip_names(tmp_path):
    for class_index, label in enumerate(["<b onclick=x>é", os.fsdecode(b"caf\xe9")]):
        class_directory = tmp_path / "clips" / label
        class_directory.mkdir(parents=True)
        for number in range(3):
            clip_path = write_noise_clip(tmp_path / "staging", 3 * class_index + number)
            clip_path.rename(class_directory / f'"><i>{number}')
    results, html = generate_report("folder", tmp_path / "clips", tmp_path / "out")
    assert results["classes"][0] == "<b onclick=x>é"
    assert "&lt;b onclick=x&gt;é" in html
    assert "&#34;&gt;&lt;i&gt;" in html
    assert "<b onclick" not in html
    assert "<i>" not in html
    assert 'src="data:image/jpeg' in html


def test_paper_accuracy_is_shown_for_the_real_names_of_ucf_sports(tmp_path, real_data_directory):
    root = tmp_path / "ucf_sports_actions/ucf action"
    frame_stems_by_clip = {}
    for line in (real_data_directory / "ucf_sports_names.txt").read_text().splitlines():
        action, number, _, name = line.split("/")
        frame_stems_by_clip.setdefault((action, number), []).append(name.rsplit(".", 2)[0])
    actions = sorted({action for action, _ in frame_stems_by_clip})
    for seed, ((action, number), stems) in enumerate(frame_stems_by_clip.items()):
        clip_path = write_noise_clip(root / action / number, seed, 18 * actions.index(action))
        frame_paths = [clip_path / f"{stem}.jpg" for stem in sorted(set(stems))]
        assert select_frame_files(frame_paths) == frame_paths
        # Two frames suffice, but a name with a letter suffix is in a series only among many.
        numbered_stems = [path.stem for path in frame_paths if path.stem[-1].isdigit()]
        for frame_number, stem in enumerate(numbered_stems[:2], 1):
            (clip_path / f"{frame_number}.png").rename(clip_path / f"{stem}.jpg")

    results, html = generate_report("ucf-sports", tmp_path, tmp_path / "out")
    assert (results["clips"], len(results["classes"]), results["folds"]) == (150, 10, 150)
    assert results["channels"]["combined"]["mean_class_accuracy"] > 95
    assert not results["partial"]
    assert all(f'"paper">{mean}<' in html for mean in ("77.00", "74.38", "82.45"))

    shutil.rmtree(root / "Lifting")
    shutil.rmtree(root / "Walk-Front")
    results, html = generate_report("ucf-sports", tmp_path, tmp_path / "out")
    assert results["coverage"] == "122 of 150 clips, in 8 of 10 classes"
    assert 'class="paper"' not in html


def test_report_starts_with_the_result_and_links_every_misclassification(tmp_path):
    for seed in range(60):
        write_noise_clip(tmp_path / "clips" / "abc"[seed % 3] / f"clip{seed}", seed)
    results, html = generate_report("folder", tmp_path / "clips", tmp_path / "out")
    first_paragraph = html.partition("</h1>")[2].partition("</p>")[0]
    assert f"{results['channels']['combined']['mean_class_accuracy']:.1f}%" in first_paragraph

    expected_cells = defaultdict(set)
    for record in results["predictions"]:
        for key, label in record["predicted"].items():
            if label != record["label"]:
                true_index, predicted_index = "abc".index(record["label"]), "abc".index(label)
                expected_cells[f"{key}-{true_index}-{predicted_index}"].add(record["clip"])
    cells = re.findall(r'<section id="(\w+-\d-\d)">(.*?)</section>', html, re.DOTALL)
    actual_cells = {cell_id: set(re.findall(r"[abc]/clip\d+", text)) for cell_id, text in cells}
    assert actual_cells == expected_cells
    assert set(re.findall(r'<td[^>]*><a href="#([\w-]+)"', html)) == set(expected_cells)
    clips = set().union(*(clips for key, clips in expected_cells.items() if "combined" in key))
    assert len(clips) > 12
    assert f"{len(clips)} of 60 clips" in html


def write_ucf_sports(root, missing_counts):
    """Write the dataset's number of clips, less `missing_counts[action]`."""
    clip_counts = {
        **{"Diving-Side": 14, "Golf-Swing-Side": 18, "Kicking-Side": 20, "Lifting": 6},
        **{"Riding-Horse": 12, "Run-Side": 13, "SkateBoarding-Front": 12, "Swing-Bench": 20},
        **{"Swing-SideAngle": 13, "Walk-Front": 22},
    }
    for index, (action, clip_count) in enumerate(clip_counts.items()):
        for number in range(clip_count - missing_counts.get(action, 0)):
            write_noise_clip(root / action / f"{number:03}", 100 * index + number, 24 * index)


@pytest.fixture
def two_ucf_sports_folds(monkeypatch):
    """Replace leave-one-out, whose 150 folds would dominate the test's time."""

    def create_folds(_, examples):
        indices = np.flatnonzero([not example.source.mirrored for example in examples])
        return [Fold(indices[::2], indices[1::2]), Fold(indices[1::2], indices[::2])]

    monkeypatch.setattr(UcfSportsProtocol, "create_folds", create_folds)


@pytest.mark.usefixtures("two_ucf_sports_folds")
@pytest.mark.parametrize("is_weighted", [False, True])
def test_paper_accuracy_is_shown_for_a_copy_that_lacks_one_clip(
    tmp_path, monkeypatch, capsys, is_weighted
):
    write_ucf_sports(tmp_path / "clips", {"Run-Side": 1})
    channel = FirstFrameChannel()
    channel.weighted = is_weighted
    monkeypatch.setattr("actlets.evaluation.resolve_channels", lambda *_, **__: [channel])
    evaluate("ucf-sports", tmp_path / "clips", tmp_path / "out", workers=1, no_cache=True)
    html, output = (tmp_path / "out/report.html").read_text(), capsys.readouterr().out
    for text in (html, output):
        assert "149 of 150 clips" in text
        assert all(value in text for value in ("77.00", "74.38", "82.45", "76.19", "52.38"))
    assert "not comparable" not in html
    paper = json.loads((tmp_path / "out/results.json").read_text())["paper"]
    assert paper["combined"]["per_class"]["run"] == 69.05


@pytest.mark.usefixtures("two_ucf_sports_folds")
@pytest.mark.parametrize("missing_counts", [{"Lifting": 3}, {"Walk-Front": 4, "Swing-Bench": 4}])
def test_paper_accuracy_is_omitted_for_a_subset(tmp_path, missing_counts):
    write_ucf_sports(tmp_path / "clips", missing_counts)
    protocol = open_protocol("ucf-sports", tmp_path / "clips")
    evaluation = evaluate_protocol(protocol, [FirstFrameChannel()], LocalExecutor(1), cache=False)
    write_report(evaluation, tmp_path / "out")
    html = (tmp_path / "out/report.html").read_text()
    assert "not comparable" in html
    assert "82.45" not in html
