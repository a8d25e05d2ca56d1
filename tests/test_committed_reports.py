"""What the README says of the committed reports."""

import json

import pandas as pd

from tests.commands import ROOT

README = " ".join((ROOT / "README.md").read_text("utf-8").split())


def test_the_readme_counts_the_scores_that_the_comparison_holds():
    within = pd.read_csv(ROOT / "reports/comparison.csv")["within_tolerance"]
    assert f" {within.sum()} of {len(within)} [lie near" in README
    assert f"measured {len(within)} of the paper's scores" in README
    assert f"and {within.sum()} of them lie within" in README


def test_the_readmes_finding_is_that_of_the_committed_audit():
    gains = pd.DataFrame(json.loads((ROOT / "reports/audit/audit.json").read_bytes())["gains"])
    gains = gains[~gains["standardised"]]
    english = gains[~gains["task"].str.fullmatch("Tatoeba-deu|XQuAD-(?!en).*")]
    columns = ["matched_gain", "lexical_gain", "gain", "free"]
    means, by_task = english.groupby("encoder")[columns].mean(), gains.set_index("task")["gain"]

    def span(values, digits=1):
        return f"{values.min():.{digits}f} to {values.max():.{digits}f}"

    assert len(means) == 3 and f"on {gains['task'].nunique()} tasks" in README
    assert f"the {english['task'].nunique()} English" in README
    assert f"word vectors, by {span(means['matched_gain'])} points" in README
    assert f"BM25, by {span(means['lexical_gain'])};" in README
    assert f"the two, by {span(means['gain'])}." in README
    assert f"{span(100 * means['free'], 0)}% of their lead" in README
    assert f"Benchmark, {span(by_task['STSB-cosine'])} points" in README
    assert f"Tatoeba, {by_task['Tatoeba-deu'].max():.1f})" in README
    assert (gains.loc[gains["kind"] == "retrieval", "lexical_low"] <= 0).all()
