"""A fit that failed is never shown as a score, wherever its result goes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import untrained
from tests.reporting.scores import SEEDS, scored, table_of
from untrained.errors import UntrainedWarning
from untrained.paper.comparison import compare, headline
from untrained.paper.conditions import choose_scope
from untrained.paper.layout import shortfall
from untrained.paper.study import Study
from untrained.paper.tables import table1
from untrained.probes.failures import STOPPED_EARLY
from untrained.reporting.overview import summary_section
from untrained.results import records
from untrained.results.caveats import caveat_of
from untrained.results.store import pack
from untrained.results.table import read_export, read_exports, write_export
from untrained.sweeps.terminal import show_scores
from untrained.tasks.demo import demo_data_folder

SICK = "754de6466b6e81546f0d"
TARGETS = np.array([1.0, 3.0, 1.0, 3.0])  # their variance is 1


def regression(pearson, mse, seed=10, encoder="boe", targets=TARGETS, **about):
    (result,) = scored(encoder, "SICK-R", 0, 0, seeds=[seed], **about)
    tests = {"pearson": pearson, "spearman": pearson, "mse": mse}
    metrics = [{"name": name, "dev": None, "test": test} for name, test in tests.items()]
    metrics[0]["dev"] = 6.0
    return replace(result, metrics=metrics, targets=pack(targets))


def underfitted(task="CR"):
    return [replace(one, warnings=[STOPPED_EARLY]) for one in scored("boe", task, 60, 61)]


def as_format_2(path, result):
    """The export of a release that knew no failed fits."""
    table = table_of([result]).drop(columns="caveat").assign(format=2)
    tests = {metric["name"]: metric["test"] for metric in result.metrics}
    write_export(table.assign(test=table["metric"].map(tests)), path)
    return path


class Scaled:
    def __init__(self, encoder, factor):
        self.encoder, self.factor = encoder, factor

    def encode(self, texts):
        return self.encoder.encode(texts) * self.factor


@pytest.mark.parametrize(
    ("result", "caveat"),
    [
        (regression(4.7, 3.2), "failed fit"),
        (regression(0, 1.0), "failed fit"),
        (regression(4.7, 1.02), ""),
        (regression(4.7, 3.2, protocol="converged"), ""),
        (regression(4.7, 3.2, targets=None, content=SICK), "failed fit"),
        (underfitted()[0], "underfitted"),
        (replace(underfitted()[0], details={"cut": 0.494}), "underfitted; 49% of texts cut"),
        (replace(regression(80, 0.3), details={"cut": 0.001}), "under 1% of texts cut"),
        (replace(regression(80, 0.3), details={"cut": 0.0}), ""),
    ],
)
def test_a_caveat_reaches_exports_and_mlflow(result, caveat, tmp_path):
    write_export(table_of([result]), tmp_path / "export.csv")
    logged = records.without_rows(result)
    tags = records.run_tags(result.cell.setup, "") | records.result_tags(logged)
    tracked = records.results_in(tags, records.metrics(logged))
    for table in (read_export(tmp_path / "export.csv"), table_of(tracked)):
        assert set(table["caveat"]) == {caveat}
        assert set(table["test"].isna()) == {caveat == "failed fit"}
        assert table["dev"].max() == result.metrics[0]["dev"]
    assert caveat_of(result) == caveat


def test_evaluate_gives_no_score_for_a_regression_that_diverged(demo_vectors):
    encoder, data = Scaled(untrained.BOE(demo_vectors), 1e4), demo_data_folder(100)
    with pytest.warns(UntrainedWarning, match="SICK-R: SentEval's regression failed to fit"):
        failed = untrained.evaluate(encoder, "SICK-R", data=data)
    assert failed["test"].isna().all() and set(failed["caveat"]) == {"failed fit"}
    fitted = untrained.evaluate(encoder, "SICK-R", data=data, protocol="converged")
    assert fitted["test"][0] > 50 and set(fitted["caveat"]) == {""}


def test_evaluate_says_that_a_classifier_is_underfitted(demo_vectors):
    encoder = Scaled(untrained.BOE(demo_vectors), 1e-4)
    with pytest.warns(UntrainedWarning, match="stopped before"):
        table = untrained.evaluate(encoder, "TREC", data="demo", protocol={"kfold": 2})
    assert table.loc[0, ["protocol", "caveat"]].tolist() == ["paper(kfold=2)", "underfitted"]


def test_an_older_export_is_migrated_and_keeps_the_figure(tmp_path):
    table = read_export(as_format_2(tmp_path / "old.csv", regression(4.7, 3.2, content=SICK)))
    assert table["test"].isna().all()
    assert table.set_index("metric")["caveat"]["pearson"] == "failed fit (gave 4.7)"
    write_export(table, tmp_path / "new.csv")
    pd.testing.assert_frame_equal(read_export(tmp_path / "new.csv"), table)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("result", [regression(4.7, 3.2), underfitted()[0]])
def test_an_older_export_learns_a_caveat_from_another_source(result, tmp_path):
    write_export(table_of([result]), tmp_path / "new.csv")
    table = read_exports([as_format_2(tmp_path / "old.csv", result), tmp_path / "new.csv"])
    assert table["caveat"].str.startswith(caveat_of(result)).all()
    pd.testing.assert_series_equal(table["test"], table_of([result])["test"])


def test_only_a_failed_fit_may_lack_its_test_score(tmp_path):
    write_export(table_of([regression(80, 0.3)]).assign(test=np.nan), tmp_path / "export.csv")
    with pytest.raises(untrained.UntrainedError, match="line 2: test is '', no number"):
        read_export(tmp_path / "export.csv")


def test_tables_say_it_beside_the_score(capsys):
    some = [regression(4.7, 3.2), regression(70, 0.5, 100), regression(72, 0.5, 1000)]
    cut = [replace(one, details={"cut": 0.494}) for one in scored("boe", "MR", 70, 71)]
    results = table_of(some, [regression(4.7, 3.2, encoder="borep")], underfitted(), cut)
    show_scores(results)
    printed, files = capsys.readouterr().out, summary_section(results).files("")
    markdown, latex = (files[f"summary.{kind}"].decode() for kind in ("md", "tex"))
    for text in (printed, markdown.replace(" ± ", "±")):
        for entry in ("71.0±1.0×", "failed×", "61.0±0.0↓", "71.0±0.0 (49% cut)", "1 of 3 seeds"):
            assert entry in text
    assert r"failed\textsuperscript{$\times$}" in latex and r"\downarrow" in latex
    assert not any("4.7" in text for text in (printed, markdown, files["summary.csv"].decode()))


def test_a_caveat_is_no_shortfall_of_the_papers_tables():
    def table(results):
        both = [replace(one, cell=twin.cell) for one, twin in zip(results, means, strict=True)]
        return table1(Study(choose_scope(table_of(results, both), {})))

    means = scored("boe", "CR", 0, 0, pooling="max")
    marked, plain = table(underfitted()), table(scored("boe", "CR", 60, 61))
    assert marked.rows[0].entries["CR"].symbols == "↓"
    assert marked.rows[0].entries["CR"].seeds == len(SEEDS)
    assert shortfall(marked) == shortfall(plain)
    assert headline(compare([marked])) == headline(compare([plain]))


@pytest.mark.filterwarnings("ignore::untrained.errors.UntrainedWarning")
def test_an_audit_gives_no_verdict_on_a_failed_fit(demo_vectors, tmp_path):
    audit = untrained.audit(
        Scaled(untrained.BOE(demo_vectors), 1e4),
        "SICK-R",
        data="demo",
        baselines=["boe"],
        protocol="paper",
        store=tmp_path,
        overrides=["seed=1,2", "data.rows=200"],
        quick=True,
    )
    (gain,) = audit.gains.itertuples()
    assert gain.verdict == "no verdict"
    assert "failed to fit the features of the encoder" in gain.reason
    assert audit.scores.query("model == 'encoder'")["test"].isna().all()
