"""Reads the programs out of the docs. As a script, it runs those of the pages that it is given.

They run as they are written, in a folder where small generated files have the names that they use.
To save time, audits are quick ones.
"""

import re
import shlex
import shutil
import sys
from functools import partial
from pathlib import Path
from types import ModuleType

INPUTS = Path(__file__).parent.absolute() / "released" / "inputs"
MODELS = ["sentence-transformers/all-MiniLM-L6-v2", "intfloat/e5-small-v2"]


def programs_in(page):
    return re.findall(r"(?ms)^```python\n(.*?)^```", page.read_text("utf-8"))


def commands_in(page):
    """The arguments of each `untrained ...` that is set as code, unless it is only a pattern."""
    text = re.sub(r"(?ms)^```python\n.*?^```", "", page.read_text("utf-8")).replace("\\\n", "")
    lines = re.findall(r"(?m)^ *(?:untrained|python (?=run\.py)) ?([a-z-].*)", text)
    words = (shlex.split(line.replace("run.py", "run"), comments=True) for line in lines)
    return [own for own in words if "..." not in own]


def write_models():
    """A folder comes before a name on the hub."""
    import transformers

    transformers.set_seed(0)
    config = transformers.AutoConfig.from_pretrained(INPUTS / "model", hidden_size=128)
    for name in MODELS:
        shutil.copytree(INPUTS / "model", name)
        transformers.AutoModel.from_config(config).save_pretrained(name)


def write_files():
    import pandas as pd

    from untrained.tasks import sources
    from untrained.tasks.catalogue import ENTRIES
    from untrained.tasks.demo import demo_data_folder, demo_embedding_folder, demo_vectors_file

    data, others = demo_data_folder(60), demo_embedding_folder(60)
    sources.fetch_task = lambda entry: data if entry.name in ENTRIES else others
    shutil.copytree(data, "SentEval/data")
    shutil.copytree(next(others.rglob("qrels")).parent, "my_beir_folder")
    shutil.copy(demo_vectors_file(), "glove")
    shutil.copy(INPUTS / "sentences.txt", ".")
    reviews = pd.read_csv(INPUTS / "reviews.csv")
    reviews.to_csv("my_reviews.csv", index=False)
    reviews.rename(columns={"label": "team"}).to_csv("tickets.csv", index=False)
    texts, labels = reviews["text"], reviews["label"]
    pd.DataFrame({"query": texts, "document": texts + " Yes."}).to_csv("faq.csv", index=False)
    columns = {"sentence1": texts, "sentence2": texts[::-1].to_numpy()}
    return pd.DataFrame({**columns, "label": labels.factorize()[0]})


def run(page, given):
    """A page's programs build on each other. One whose first line names a file is that file."""
    sys.modules["page"] = module = ModuleType("page")
    vars(module).update(given)
    for program in programs_in(page):
        if named := re.match(r"# (\w+\.py)\n", program):
            Path(named[1]).write_text(program)
        exec(compile(program, str(page), "exec"), vars(module))


if __name__ == "__main__":
    import untrained
    from untrained.cli import main

    sys.path.insert(0, "")
    untrained.audit = partial(untrained.audit, quick=True, overrides=["launcher=serial"])
    write_models()
    given = {
        "untrained": untrained,
        "pairs": write_files(),
        "model": untrained.HubEncoder(MODELS[0]),
    }
    assert (
        main(
            [
                "run",
                "dim=8",
                "protocol=converged",
                "data=senteval",
                "tasks=[CR]",
                "vectors=demo",
                "launcher=serial",
            ]
        )
        == 0
    )  # for MLflow
    for page in sys.argv[1:]:
        run(Path(page), given)
        print(f"Ran {page}")
