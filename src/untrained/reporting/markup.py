"""Sheets as HTML, plain text, Markdown and LaTeX. Whatever a name contains, it stays text."""

import io
import re
import textwrap
import unicodedata
from collections.abc import Iterable
from typing import Any

import jinja2
from rich import box
from rich.console import Console
from rich.table import Column, Table

from untrained.reporting import widths
from untrained.reporting.sheets import Sheet, Text

_LINE_WIDTH = 80
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]|~$#!]|(?<![^\W_])_|_(?![^\W_])|:(?=//)")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: "{" + character + "}" for character in "[]*"},  # `\\` would read these
    **{character: f"${character}$" for character in "<>|"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "↓": r"$\downarrow$",
    "Δ": r"$\Delta$",
    "−": "$-$",
    "–": "--",
    "†": r"$\dagger$",
    "‡": r"$\ddagger$",
    "§": r"$\mathsection$",
    "◊": r"$\diamond$",
    "¶": r"$\mathparagraph$",
    "ß": r"\ss{}",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0306\u0308\u030c\u0327", "`'^~u\"vc", strict=True))


def as_page(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("untrained", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals["widths"] = widths
    return environment.get_template(template).render(**values)


def as_plain_text(sheet: Sheet) -> str:
    """The grid alone."""
    sides = ["left"] * sheet.labels + ["right"] * (len(sheet.header) - sheet.labels)
    columns = [Column(name, justify=side) for name, side in zip(sheet.header, sides, strict=True)]  # type: ignore[arg-type]
    table = Table(
        *columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
    )
    for block in sheet.blocks:
        for line in block:
            table.add_row(*(text.value + text.spread + text.marks for text in line))
    file = io.StringIO()
    plain = {"markup": False, "emoji": False, "color_system": None, "force_jupyter": False}
    Console(file=file, width=200, **plain).print(table)  # type: ignore[arg-type]
    return file.getvalue().rstrip()


def wrapped(text: str) -> str:
    return textwrap.fill(text, _LINE_WIDTH, break_on_hyphens=False)


def as_markdown(sheet: Sheet) -> str:
    def entry(text: Text) -> str:
        value = markdown_text(text.value)
        shown = f"**{value}**" if text.bold else value
        return shown + text.spread.replace("±", " ± ") + text.marks

    parts = [f"**{markdown_text(sheet.title)}.** {markdown_text(sheet.caption)}".strip()]
    if sheet.blocks:
        alignment = ["---"] * sheet.labels + ["---:"] * (len(sheet.header) - sheet.labels)
        lines: list[Iterable[str]] = [map(markdown_text, sheet.header), alignment]
        lines += [map(entry, line) for block in sheet.blocks for line in block]
        parts.append("\n".join(f"| {' | '.join(line)} |" for line in lines))
    if sheet.notes:
        parts.append("\n".join(f"- {markdown_text(note)}" for note in sheet.notes))
    if sheet.commands:
        parts += [sheet.advice, "\n".join(f"    {_one_line(c)}" for c in sheet.commands)]
    return "\n\n".join(parts) + "\n"


def markdown_text(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", _one_line(text)).translate(_ENTITIES)


def as_latex(sheet: Sheet) -> str:
    """A float that needs only booktabs. With graphicx, it shrinks to fit the line."""
    columns = "l" * sheet.labels + "c" * (len(sheet.header) - sheet.labels)
    comments = [sheet.advice, *sheet.commands] if sheet.commands else []
    lines = [
        *(f"% {_one_line(comment)}" for comment in comments),
        r"\begin{table}[htbp]",
        r"\centering\scriptsize\setlength{\tabcolsep}{3pt}\renewcommand{\arraystretch}{1.2}",
        rf"\sbox0{{\begin{{tabular}}{{@{{}}{columns}@{{}}}}",
        r"\toprule",
        " & ".join(map(latex_text, sheet.header)) + r" \\",
    ]
    for block in sheet.blocks:
        lines += [r"\midrule", *(" & ".join(map(_latex_entry, line)) + r" \\" for line in block)]
    lines += [
        r"\bottomrule",
        r"\end{tabular}}%",
        r"\ifdefined\resizebox\ifdim\wd0>\linewidth",
        r"\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi",
        r"\usebox0",
        rf"\caption{{{latex_text(' '.join([sheet.caption, *sheet.notes]))}}}",
        rf"\label{{tab:{sheet.name}}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _latex_entry(text: Text) -> str:
    parts = {
        r"\textbf{%s}" if text.bold else "%s": text.value,
        r"\," * text.spread.startswith(" ") + r"{\tiny %s}": text.spread,
        r"\textsuperscript{%s}": text.marks,
    }
    return "".join(template % latex_text(part) for template, part in parts.items() if part)


def latex_document(names: Iterable[str]) -> str:
    lines = [r"\documentclass{article}", r"\usepackage[margin=15mm]{geometry}"]
    lines += [r"\usepackage{booktabs,graphicx}", r"\begin{document}"]
    lines += [rf"\input{{{name}}}" for name in names]
    return "\n".join([*lines, r"\end{document}", ""])


def latex_text(text: str) -> str:
    return "".join(map(_latex_character, unicodedata.normalize("NFC", _one_line(text))))


def _latex_character(character: str) -> str:
    if character in _LATEX or " " <= character <= "~":
        return _LATEX.get(character, character)
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return f"\\{_ACCENTS[accents[0]]}{{{letter}}}"
    return f"(U+{ord(character):04X})"  # pdflatex would stop at it


def _one_line(text: str) -> str:
    return " ".join(text.split())
