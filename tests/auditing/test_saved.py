"""All that people read comes from audit.json alone, and is fit for a paper."""

import json
import math
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.auditing.made import audit_of
from tests.browser import render
from tests.reporting.test_pages import MEASURE
from untrained.auditing import citations
from untrained.auditing.compact import compact_sheet
from untrained.auditing.methods import Methods
from untrained.auditing.result import Audit
from untrained.auditing.saved import as_json, fields_in
from untrained.auditing.sections import kinds, ladder
from untrained.cli import main
from untrained.settings import setting_names
from untrained.sweeps.choices import Choice, option_names
from untrained.tasks.catalogue import ALL_ENTRIES

NAME = "<b>50% & $x_1$ [@holm"
TASKS = ["MR", "CR", "TREC", "SciFact", "XQuAD-de", "XQuAD-en", "my_reviews", "WC"]
RELEASED = Path(__file__).parents[1] / "released/written"


@pytest.fixture(scope="module")
def audit():
    scores = {NAME: 80, "org/paraphrase-multilingual-MiniLM-L12-v2": 90, "org/third": 60}
    return audit_of({name: dict.fromkeys(TASKS, score) for name, score in scores.items()}, 100)


@pytest.fixture(scope="module")
def folder(audit, tmp_path_factory):
    return audit.save(tmp_path_factory.mktemp("audit")).parent


def test_a_terminal_leaves_long_tables_to_the_page(audit, folder):
    text, page = str(audit), (folder / "index.html").read_text()
    assert text.startswith("Ranking") and text.count("SciFact") == 1
    assert "On the page: Gain over the best baseline" in text
    assert "<summary>Between the encoders, on each task</summary>" in page and NAME not in page
    order = ["L12-v2 leads", "<h2>Ranking", "<img", "<details"]
    assert sorted(order, key=page.index) == order


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_no_column_is_cut_off_at_a_laptops_width(folder, tmp_path):
    (tmp_path / "a.html").write_bytes((folder / "index.html").read_bytes() + MEASURE.encode())
    page = render((tmp_path / "a.html").as_uri(), tmp_path / "profile", width=1280)
    hidden = json.loads(re.search(r"<title>(.*?)</title>", page)[1])
    assert len(hidden) > 10 and not any(hidden)


@pytest.mark.slow
def test_every_file_comes_back_from_the_json_without_torch(folder, tmp_path):
    program = (
        "import sys; from untrained.cli import main; "
        "assert main(sys.argv[1:]) == 0; assert not {'torch', 'numba'} & {*sys.modules}"
    )
    command = ["report", "--audit", folder / "audit.json", "--out", tmp_path]
    subprocess.run([sys.executable, "-c", program, *command], check=True, cwd=tmp_path)
    first, second = ({p.name: p.read_bytes() for p in own.iterdir()} for own in (folder, tmp_path))
    assert first == second


@pytest.mark.parametrize(
    ("name", "sentence"),
    [
        ("audit.json", "InferSent is worse than the best untrained baseline: 40.3 against 58.6"),
        ("second/audit.json", "On demo/TREC, Letters is better than"),
    ],
)
def test_the_files_of_earlier_releases_still_open(name, sentence, tmp_path):
    assert main(["report", f"--audit={RELEASED / name}", f"--out={tmp_path}"]) == 0
    text = (tmp_path / "audit.md").read_text()
    assert sentence in text and not re.search(r"[ +](nan|None)\b", text)
    assert (tmp_path / "audit.json").read_bytes() == (RELEASED / name).read_bytes()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is no audit.json"),
        ("[1]", "is no audit.json"),
        ('{"format": 3, "encoder": "e", "about": {}, "findings": []}', "is damaged"),
        ('{"format": 99}', "needs a newer version"),
    ],
)
def test_another_file_is_refused_and_nothing_is_written(content, message, tmp_path, capfd):
    (tmp_path / "a.json").write_text(content)
    assert main(["report", f"--audit={tmp_path}/a.json", f"--out={tmp_path}/out"]) == 1
    assert message in " ".join(capfd.readouterr().err.split())
    assert not (tmp_path / "out").exists()


def test_only_what_was_used_is_cited(folder):
    cited = re.findall(r"(?m)^@\w+\{([a-z]+)", (folder / "audit.bib").read_text())
    data = "pang hu li wadden thakur artetxe conneau"
    assert sorted(cited) == sorted(
        f"{data} wieting sparckjones pennington pedregosa efron holm".split()
    )
    text = (folder / "audit.md").read_text()
    assert "(Spärck Jones, 1972)" in text and "transformers 4.1 or 4.2" in text
    assert "a sample" not in text.partition("**Methods.**")[2]
    assert "seed" not in text.partition("**Methods.**")[2]


def test_training_runs_and_a_base_are_written_up():
    content = json.loads(as_json(audit_of({"Ours": {"CR": 90}})))
    content["about"]["encoders"]["Ours"]["runs"] = ["1", "2", "3"]
    content["about"]["base"] = {"name": "Theirs", "runs": []}
    content["about"]["sampled"] = ["CR"]
    gain = {"score": 85, "gain": 5, "low": 1, "high": 9, "verdict": "better"}
    content["gains"][0] |= {f"base_{name}": value for name, value in gain.items()}
    audit = Audit(**fields_in(content))
    text = Methods(audit).as_text()
    assert "Ours (the mean of 3 training runs)" in text and "base model, Theirs." in text
    assert "On CR, settings are first tried on a sample" in text
    assert "and that between training runs." in text and "Holm" not in text
    assert "Banerjee" in text
    ((line,),) = compact_sheet(audit).blocks
    assert [one.value for one in line] == ["CR", "70.0", "85.0", "90.0", "+20.0", "+5.0", "33%"]


def test_methods_say_whose_table_was_read_and_which_seeds_were_averaged():
    content = json.loads(as_json(audit_of({"Ours": {"CR": 90}})))
    content["about"] |= {"seeds": [0, 1, 2], "baseline_vectors": ["final 0123abcd"]}
    content["about"]["encoders"]["Ours"] |= {"runs": ["a", "b"], "settings": {"model": "final"}}
    own = next(row for row in content["scores"] if row["model"] == "encoder")
    content["scores"].append(own | {"run": "b", "seed": 1})
    text = Methods(Audit(**fields_in(content))).as_text()
    assert "own embedding table, that of its first training run" in text
    assert "final" not in text and "seed" not in text
    content["scores"] += [own | {"model": "BOREP", "seed": seed} for seed in (0, 2)]
    assert "the seeds 0 and 2" in Methods(Audit(**fields_in(content))).as_text()


def test_the_main_figure_of_many_models_fits_a_page():
    tasks = dict.fromkeys("ABCDEFGHIJKL", 80)
    figure = ladder.SECTION.plots[0].draw(audit_of(dict.fromkeys("vwxyz", tasks), rows=40))
    assert figure.get_figheight() < 9
    assert [axes.get_title() for axes in figure.axes[:5]] == [*"vwxyz"]
    assert [len(axes.collections) for axes in figure.axes[5:]] == [len(tasks) + 1] * 5


def test_the_figure_by_kind_shows_each_models_own_scores_even_where_no_guess_was_saved(audit):
    for table in audit.kinds, audit.kinds.drop(columns="guess"):
        figure = kinds.SECTION.plots[0].draw(replace(audit, tables=audit.tables | {"kinds": table}))
        assert len(figure.axes) == 3
        for axes, (_, own) in zip(figure.axes, table.groupby("encoder", sort=False), strict=True):
            assert [*axes.lines[0].get_xdata()] == [*own["score"]]
            leads = own["score"] - own.get("guess", math.nan)
            assert [bar.get_width() for bar in axes.patches] == pytest.approx([*leads], nan_ok=True)
            assert [*axes.lines[-1].get_xdata()] == [*own["baseline_score"]]
            shares = [f"{share:.0%}" for share in own["free"].dropna()]
            assert [text.get_text() for text in axes.texts] == [*shares, "free"]


def test_a_page_of_many_models_opens_with_each_ones_gain(folder):
    opening = (folder / "audit.md").read_text().partition("**Ranking.**")[0]
    assert "+20.0 (33% free); third, −10.0." in opening


def test_every_task_and_baseline_has_a_reference():
    assert not [task for task in ALL_ENTRIES if not citations.keys_of_task(task)]
    assert citations.keys_of_task("demo/CR") == citations.keys_of_task("own/CR") == []
    choices = [Choice.named("encoder", name) for name in option_names("encoder")]
    kinds = [choice.cls for choice in choices if choice.target]
    titles = [kind.__name__ for kind in kinds if not {"weights", "model"} & {*setting_names(kind)}]
    assert {"BOE", "BM25", "LSA"} < {*titles}
    for title in [*titles, "one fused with another"]:
        assert any(keys and re.search(way, title) for way, (_, keys) in citations.BASELINES.items())
    used = [*map(citations.keys_of_task, [*ALL_ENTRIES, "probing-ud/WC", "mteb/Any"])]
    used += [keys for _, keys in [*citations.BASELINES.values(), *citations.VECTORS.values()]]
    assert {key for keys in used for key in keys} <= citations.entries().keys()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("bibtex"), reason="needs LaTeX")
def test_the_table_the_methods_and_every_reference_compile(folder, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    (tmp_path / "all.bib").write_text(citations.bibtex(citations.entries()))
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
        r"\input{audit-methods}\input{audit-table}\input{audit}"
        r"\nocite{*}\bibliographystyle{plain}\bibliography{all}\end{document}"
    )

    def run(*command):
        return subprocess.check_output([*command, "paper"], cwd=tmp_path, stdin=subprocess.DEVNULL)

    run("pdflatex", "-halt-on-error", "-draftmode")
    assert b"Warning" not in run("bibtex")
    run("pdflatex", "-halt-on-error", "-draftmode")
    log = run("pdflatex", "-halt-on-error", "-draftmode")
    assert not re.search(rb"undefined|multiply|too large", log)
