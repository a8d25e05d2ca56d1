"""Wrote `written/` with the first release. Never run it with a later one: that would pin nothing.

git worktree add ../released 1e09912
PYTHONPATH=../released/src python -m tests.released.record
"""

import inspect
import json
import os
import pickle
import re
import shutil
import socket
import tarfile
import tempfile
from pathlib import Path

import pandas as pd
import yaml
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from untrained.launch import app, driver  # only the release has these

import untrained
from tests.released import program, sweeps
from tests.released.program import command
from untrained import senteval

HERE = Path(__file__).parent.absolute()
COMMANDS = ["run", "status", "audit", "report", "export", "ui", "sync", "encode", "train"]
COMMANDS += ["data fetch", "data list"]
AUDIT = (
    "audit encoder=infersent encoder.checkpoint=infersent/infersent.safetensors vectors=demo "
    "protocol=paper data.rows=240 --data demo --tasks TREC,SICK-R "
    "--baselines boe,borep,randlstm,esn,architecture"
)
DOWNLOADED = ("vectors=glove", "vectors=fasttext", "vectors=word2vec")


def write_files():
    command(f"run {program.STORED_SWEEP}")
    command(f"run {program.FAILED_SWEEP} {program.FILE}", code=1)
    command("export")
    command(f"{program.TRAIN} --epochs 1 --out infersent")
    command("encode --sentences-of SNLI --data demo --out demo.txt")
    Path("demo.txt").write_text("".join(Path("demo.txt").read_text().splitlines(True)[::500]))

    Path("encoders").mkdir()
    for name, encoder in program.word_encoders().items():
        untrained.save_encoder(encoder, f"encoders/{name}.safetensors")

    reviews, pipelines = pd.read_csv("reviews.csv"), {}
    for name, encoder in (program.word_encoders() | program.other_encoders()).items():
        if vectors := getattr(getattr(encoder, "encoder", encoder), "vectors", None):
            vectors.path = Path("vectors.txt")  # a pickle names the file, which must move with it
        pipeline = make_pipeline(untrained.SentenceVectorizer(encoder), LogisticRegression())
        pipelines[name] = pipeline.fit(reviews["text"], reviews["label"])
    Path("pipelines.pickle").write_bytes(pickle.dumps(pipelines))


def planned_cells(line):
    cells, plan = {}, driver.Driver.plan

    def note(self):
        cells.update({work.cell.id: work.cell.as_json() for work in self.cells})
        return plan(self)

    driver.Driver.plan = note
    command(f"run --dry-run {line}")
    driver.Driver.plan = plan
    return cells


def surface():
    conf = app.config_folder()
    options = {}
    for path in sorted(conf.glob("*/*.yaml")):
        group, values = path.parent.name, yaml.safe_load(path.read_text())
        if group != "experiment":
            values = values.get("launcher", values)
            values.pop("defaults", None)
            options[f"{group}={path.stem}"] = values
    keys = yaml.safe_load((conf / "config.yaml").read_text())
    del keys["defaults"], keys["hydra"]
    public = {name: getattr(untrained, name) for name in untrained.__all__}
    del public["UntrainedError"]
    return {
        "arguments": {
            name: {p.name: p.kind.name for p in inspect.signature(value).parameters.values()}
            for name, value in (public | {"senteval.SE": senteval.SE}).items()
        },
        "flags": {
            name: sorted(set(re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", command(f"{name} --help"))))
            for name in COMMANDS
        },
        "experiments": sorted(path.stem for path in conf.glob("experiment/*.yaml")),
        "keys": keys,
        "options": options,
    }


def write_json(name, entries):
    """An entry on each line, so that a search shows it whole."""
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items()]
    (HERE / "written" / name).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def anonymous(member):
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def main():
    folder, written = Path(tempfile.gettempdir(), "released"), HERE / "written"
    shutil.copytree(HERE / "inputs", folder)
    os.chdir(folder)
    os.environ |= {"UNTRAINED_CACHE": str(folder / "cache"), "UNTRAINED_OFFLINE": "1"}
    os.environ["LOGNAME"] = "someone"
    socket.gethostname = lambda: "elsewhere"
    for name in ("encoders", "infersent"):
        shutil.rmtree(written / name, ignore_errors=True)

    write_files()
    for name in ("results.csv", "pipelines.pickle", "demo.txt"):
        shutil.copy(name, written)
    for name in ("encoders", "infersent"):
        shutil.copytree(name, written / name, ignore=shutil.ignore_patterns(".*"))
    with tarfile.open(written / "store.tar.xz", "w:xz") as archive:
        archive.add("store", filter=anonymous)

    write_json("steps.json", {step.__name__: step() for step in program.STEPS})
    command(f"{AUDIT} --store {program.copy_of_store('audit-store')} --out audit")
    shutil.copy("audit/audit.json", written)

    found = surface()
    options = [option for option in found["options"] if option not in DOWNLOADED]
    lines = [*sweeps.SWEEPS, *(sweeps.as_line(sweeps.choosing(option)) for option in options)]
    planned = {line: planned_cells(line) for line in lines}
    write_json("surface.json", found)
    write_json("ids.json", {line: list(cells) for line, cells in planned.items()})
    write_json("cells.json", {id: cell for own in planned.values() for id, cell in own.items()})
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
