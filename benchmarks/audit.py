"""`python -m benchmarks.audit`: whole audits of MiniLM on CR and TREC, each on an empty store."""

import argparse
import tempfile

from benchmarks.harness import command, heading, row

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="SentEval's data folder; by default tasks are downloaded")
    options = parser.parse_args()
    data = ["data=senteval", *([f"data.root={options.data}"] if options.data else [])]
    alone = ["run", "encoder=hub", "protocol=converged", "tasks=[CR,TREC]"]
    audit = ["audit", MODEL, "--tasks=CR,TREC"]
    cases = {
        "the model alone": alone,
        "--quick": [*audit, "--quick"],
        "default": audit,
    }
    heading("MiniLM on CR and TREC.", "command", "seconds", "times the model alone", "peak GB")
    seconds = []
    for name, arguments in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            out = [f"--out={folder}/audit"] if "audit" in arguments else []
            measured = command(*arguments, *out, *data, f"store={folder}/store")
        seconds.append(measured.seconds)
        row(
            name, f"{seconds[-1]:.0f}", f"{seconds[-1] / seconds[0]:.1f}", f"{measured.peak_gb:.1f}"
        )


if __name__ == "__main__":
    main()
