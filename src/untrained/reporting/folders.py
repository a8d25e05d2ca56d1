"""The folder of a report or an audit, which may hold the user's files too.

Our files are known by their content, so this holds for every release's and needs no list. A file
counts only beside a page of the same kind: alone, it is a copy that someone may have edited.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from untrained.io.files import write_files
from untrained.io.outputs import check_replaceable

_HEAD = rb'(?s)<!doctype html>.{,300}<link rel="icon" href="data:,">.*?</head>\s*<body[^>]*>\s*'
_SHARED = {
    ".tex": rb"(?s).*?\\sbox0\{\\begin\{tabular\}|% Needs \\usepackage\{booktabs,graphicx\}",
    # Matplotlib's, at our 150 dpi or without the date that it writes by default.
    ".png": rb"(?s).{,200}Matplotlib.{,200}pHYs\x00\x00\x17\x12",
    ".svg": rb"(?s)(?!.{,2000}<dc:date>).{,2000}Matplotlib",
    ".pdf": rb"(?s)(?!.*/CreationDate).*/Creator \(Matplotlib",
}
_LARGEST = 2**28  # bytes that are read of a file


@dataclass(frozen=True)
class Output:
    command: str
    anchors: Collection[str]  # any of these files shows that the command has written here
    signs: Mapping[str, bytes]  # by a file's name or else its suffix, a pattern for its start

    def check(self, folder: Path, names: Iterable[str]) -> None:
        was_here = any(self._looks_ours(folder / name) for name in self.anchors)
        paths = [folder / name for name in names]
        check_replaceable(paths, lambda path: was_here and self._looks_ours(path), self.command)

    def write(self, folder: Path, files: Mapping[str, bytes], optional: Iterable[str]) -> None:
        """Also removes those of an earlier run's `optional` files that this one does not have."""
        self.check(folder, files)
        was_here = any(self._looks_ours(folder / name) for name in self.anchors)
        stale = [folder / name for name in optional if was_here and name not in files]
        write_files(folder, files)
        for path in filter(self._looks_ours, stale):
            path.unlink()

    def _looks_ours(self, path: Path) -> bool:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            start = file.read(min(path.stat().st_size, _LARGEST))
        return bool(re.match(self.signs.get(path.name) or self.signs[path.suffix], start))


REPORT = Output(
    "report",
    ("index.html", "provenance.md"),
    _SHARED
    | {
        "index.html": _HEAD + rb'((?<=class="report">\n)|(?!<h1>Audit of )<)',  # whatever its title
        "provenance.md": rb"(> .*\s+)?\*\*Provenance\.\*\* Every result that was read",
        "tables.tex": rb"\\documentclass\{article\}\s+\\usepackage\[margin=15mm\]\{geometry\}",
        "summary.csv": rb"(encoder,dim,.*,)?task,(metric,)?mean,std\b",
        "comparison.csv": rb"table,group,row,column,mean,std,",
        ".csv": rb"group,row,synthetic,|\s*\Z",
        ".md": rb"(> .*\s*)?(\*\*(?s:.*?)\.\*\*|\Z)",
    },
)
AUDIT = Output(
    "audit",
    ("index.html", "audit.json"),
    _SHARED
    | {
        "index.html": _HEAD + rb"<h1>Audit of ",
        "audit.json": rb'\{\s*"format": \d+,\s*"encoder": ',
        "audit-methods.tex": rb"% The methods of an audit\.",
        "audit.bib": rb"% What audit-methods\.tex cites\.",
        # With a column of someone's notes, or saved by a spreadsheet, it is theirs.
        "rows.csv": rb"\xef\xbb\xbfencoder,task,row,text,[a-z_,]+,base_score,length,overlap\n",
        "audit.md": rb"(?s).*\n\*\*How it was run\.\*\*",
    },
)
