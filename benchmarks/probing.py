"""Time and peak memory of building probing tasks from treebanks, and from ten times as many.

python -m benchmarks.probing 'FOLDER/en_*' [TIMES]
"""

import os
import re
import sys
import tempfile
import time
from pathlib import Path
from string import ascii_lowercase as letters

import psutil

from benchmarks.harness import heading, in_fresh_process, measuring, row
from untrained.tasks.probing.files import corpus_files, unpacked
from untrained.tasks.probing.finding import corpus_locations

_WORDS = re.compile(r"(?m)^([\d.-]+\t)([^\t]*\t[^\t]*)")  # the ID; FORM and LEMMA


def enciphered(treebank: str, shift: int) -> str:
    """Other words and documents with the same trees, since a repeated sentence is dropped."""
    moved = letters[shift:] + letters[:shift]
    cipher = str.maketrans(letters + letters.upper(), moved + moved.upper())
    treebank = treebank.replace("# newdoc id = ", f"# newdoc id = {shift}-")
    return _WORDS.sub(lambda line: line[1] + line[2].translate(cipher), treebank)


def build_and_measure(folder: Path) -> tuple[float, float]:
    """CPU seconds, and megabytes of resident memory at the peak, beyond those of the imports."""
    os.environ["UNTRAINED_CACHE"] = str(folder / "cache")
    before, start = psutil.Process().memory_info().rss, time.process_time()
    with measuring(psutil.Process()) as measured:
        corpus_locations(f"probing:{folder}")
    return time.process_time() - start, 1000 * measured.peak_gb - before / 1e6


def measure(files: list[Path], times: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        for number, file in enumerate(files):
            text = unpacked(file).decode()
            for shift in range(times):
                Path(folder, f"{number}-{shift}.conllu").write_text(
                    enciphered(text, shift), "utf-8"
                )
        return in_fresh_process(build_and_measure, Path(folder))


def main(path: str, times: str = "10") -> None:
    files = corpus_files(Path(path))
    usual, large = measure(files, 1), measure(files, int(times))
    heading("Building the probing tasks", "", "as given", f"{times} times", "ratio")
    for name, small, big in zip(("CPU seconds", "peak MB"), usual, large, strict=True):
        row(name, f"{small:.0f}", f"{big:.0f}", f"{big / small:.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
