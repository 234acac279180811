import re

from actlets_training.bank import Bank


def test_demo_writes_a_page_of_predictions(run_actlets, tmp_path):
    result = run_actlets("demo", "--out", tmp_path)
    assert result.returncode == 0, result.stderr
    assert result.stdout.strip() == str(tmp_path / "index.html")
    page_html = (tmp_path / "index.html").read_text()
    assert int(re.search(r"(\d+) of 16", page_html)[1]) >= 10  # 2 are expected by chance
    links = re.findall(r'(?:src|href)="([^"]+)"', page_html)
    assert len(links) == 18
    assert all((tmp_path / link).is_file() for link in links)
    provenance = Bank.load(tmp_path / "demo.bank").provenance
    # The page's clip counts equal the report's, which exclude the 16 test clips.
    train_clip_count, holdout_clip_count = (
        len(provenance.train_clip_ids),
        len(provenance.holdout_clip_ids),
    )
    assert train_clip_count + holdout_clip_count == 48
    assert f"{train_clip_count} training clips" in page_html
    assert f"{holdout_clip_count} held-out clips" in page_html
    assert "16 test clips" in page_html
    assert "An <dfn>actlet</dfn> is" in page_html
    assert page_html.count("Predicted: ") == page_html.count("Actual: ") == 16
    report_html = (tmp_path / "demo.bank.html").read_text()
    assert "Of the 48 clips" in report_html
    assert "An <dfn>actlet</dfn> is" in report_html
    assert not any(
        "_4-" in clip_id for clip_id in provenance.train_clip_ids + provenance.holdout_clip_ids
    )
