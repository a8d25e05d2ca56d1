"""Files as people save them give the same task as a clean one."""

import bz2
import datetime
import gzip
import io
import json
import re
import zipfile

import openpyxl
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.loopback import zipped
from untrained.errors import InputError, UntrainedWarning
from untrained.tasks.tables import limits, task_from_frame
from untrained.text import as_text

CLEAN = 'text,label\n"A café, at last",pos\n"He said ""no""",neg\nFine,pos\n'
ROWS = [("A café, at last", "pos"), ('He said "no"', "neg"), ("Fine", "pos")]
FRAME = pd.DataFrame(ROWS, columns=["text", "label"])

WRITERS = {
    "csv": lambda frame, file: frame.to_csv(file),
    "tsv": lambda frame, file: frame.to_csv(file, sep="\t", index=False),
    "jsonl": lambda frame, file: frame.to_json(file, orient="records", lines=True),
    "json": lambda frame, file: frame.to_json(file, orient="records", indent=2),
    "parquet": lambda frame, file: frame.to_parquet(file, write_page_checksum=True),
    "xlsx": lambda frame, file: frame.to_excel(file, index=False, engine="openpyxl"),
}
SAVED = {
    "clean": CLEAN,
    "semicolons": 'text;label\nA café, at last;pos\n"He said ""no""";neg\nFine;pos',
    "tabs, plain quotes": 'text\tlabel\nA café, at last\tpos\nHe said "no"\tneg\nFine\tpos\n',
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16, unmarked": CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,\n \n"),
    "title": "Reviews; by month; 2024; final; v2; a; b; c; d\n\n" + CLEAN,
    "title with a column's name": "Sentiment\n" + CLEAN,
    "header case and spaces": CLEAN.replace("text,label", " TEXT , Label "),
    "label case and spaces": CLEAN.replace("Fine,pos", "Fine, POS\u00a0"),
    "full-width label": CLEAN.replace("Fine,pos", "Fine,ｐｏｓ"),
    "quoted line break": CLEAN.replace("at last", "at\r\nlast"),
    "decomposed accent": CLEAN.replace("é", "e\u0301"),
    "padded with empty columns": CLEAN.replace("\n", ",,\n"),
    "spaces after quotes": CLEAN.replace('",', '"  ,'),
    "joined files": CLEAN.replace("Fine", "\ufefftext,label\nFine"),
}


def saved(frame, suffix):
    file = io.BytesIO()
    WRITERS[suffix](frame, file)
    return file.getvalue()


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for title, content in sheets.items():
        sheet = book.create_sheet(title)
        for row in content:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize("form", SAVED)
def test_saved_forms(form, read, rows):
    assert rows(read(SAVED[form])) == ROWS


def test_an_encoding_is_found_or_named(read, rows):
    content = "text,label\nхорошо,1\nплохо,0\n".encode("cp1251")
    assert rows(read(content)) == [("хорошо", "1"), ("плохо", "0")]
    assert rows(read(content, encoding="latin-1"))[0] == ("õîðîøî", "1")
    with pytest.raises(InputError, match=r"line 2: .*Set `encoding`"):
        read(content, encoding="utf-8")


@pytest.mark.parametrize("suffix", WRITERS)
def test_labels_that_look_like_gaps_or_numbers_stay_text(suffix, read):
    frame = pd.DataFrame({"text": list("abcde"), "label": ["NA", "None", "007", "7", "nan"]})
    task = read(saved(frame, suffix), f"task.{suffix}", drop_labels=[])
    assert task.classes == ("007", "7", "NA", "nan", "None")
    assert task.splits["train"].targets.tolist() == [2, 4, 0, 1, 3]


@pytest.mark.parametrize(
    ("scores", "options", "expected"),
    [
        (["1,5", "-2"], {}, [1.5, -2]),
        (["1,250", "0,500"], {}, [1.25, 0.5]),
        (["1.234,5", "2,5"], {}, [1234.5, 2.5]),
        (["−1.5", "2e-1"], {}, [-1.5, 0.2]),
        (["1,250", "3"], {"decimal": ","}, [1.25, 3]),
        (["1,250", "3"], {"decimal": "."}, [1250, 3]),
    ],
)
def test_decimal_marks(scores, options, expected, read):
    task = read("text;score\na;{}\nb;{}\n".format(*scores), **options)
    assert task.splits["train"].targets.tolist() == expected


def test_quotation_marks_in_tab_separated_corpora_are_text(read, rows):
    task = read('text\tlabel\n" an open quote\t1\n"Yes," he said\t0\n', "task.tsv")
    assert rows(task) == [('" an open quote', "1"), ('"Yes," he said', "0")]


def test_quotation_marks_that_could_hide_a_row_must_be_settled(read, rows):
    content = 'text\tlabel\n"opens\t1\ncloses"\t0\nplain\t1\n'
    with pytest.raises(InputError, match=r"line 3 could be a row.*`quoted`"):
        read(content, "task.tsv")
    assert rows(read(None, "task.tsv", quoted=False))[1] == ('closes"', "0")
    assert rows(read(None, "task.tsv", quoted=True))[0] == ("opens 1 closes", "0")


def test_the_header_can_be_placed_or_absent(read, rows):
    assert rows(read("text,label\nsee below,note\n" + CLEAN, header=3)) == ROWS
    assert rows(read("x\ta\ny\tb\n", header=0, text=2, label=1)) == [("a", "x"), ("b", "y")]


def test_the_sheet_with_a_table_is_found(read, rows):
    table = [["Reviews"], [], [None, "Text", "Label"], *([None, *row] for row in ROWS)]
    assert rows(read(workbook(notes=[["About"]], data=table), "task.xlsx")) == ROWS
    with pytest.raises(InputError, match=r"\['old', 'new'\]. Set `sheet`"):
        read(workbook(old=table[:-1], new=table), "task.xlsx")
    assert rows(read(None, "task.xlsx", sheet="new")) == ROWS


@pytest.mark.parametrize("field", ["#NAME?", datetime.date(2024, 3, 1)])
def test_a_field_that_excel_spoiled_is_located(field, read):
    with pytest.raises(InputError, match="sheet 'data', row 3: expected text or a number"):
        read(workbook(data=[["text", "label"], ["a", 0], [field, 1]]), "task.xlsx")


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("a.csv", "", "a.csv has no rows"),
        ("a.csv", "text,label\n", "a.csv has no rows"),
        ("a.csv", 'text,label\n"a\nb",1\nc, d,0\n', "line 4: expected 2 fields, found 3"),
        ("a.csv", 'text,label\na,1\n"b,0\nc,1\n', "line 3: the row cannot be read"),
        ("a.csv", "text;score\na;1,250\nb;2\n", "'1,250' could be a fraction or thousands"),
        ("a.csv", "text;score\na;1.250\nb;2\n", "'1.250' could be a fraction or thousands"),
        ("a.csv", "text;score\na;1.5\nb;2,5\n", "both points and commas"),
        ("a.csv", "text,score\na,1\nb,1e999\n", "line 3: the score '1e999' is not a finite"),
        ("a.csv", "text,score\na,1\nb,3 stars\n", "line 3: the score '3 stars'"),
        ("a.jsonl", '{"text": "a", "label": 1}\n\n{"text": \n', "line 3: this is not JSON"),
        ("a.jsonl", '{"text": "a", "label": 1}\n7\n', "line 2: expected an object"),
        ("a.jsonl", '{"text": "a", "label": {"a": 2}}\n', "line 1: expected text or a number"),
        ("a.xlsx", CLEAN, "a.xlsx as an Excel workbook"),
        ("a.parquet", CLEAN, "a.parquet as Parquet"),
        ("a.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged or cut short"),
        ("a.xlsx.zip", CLEAN, "only text files may be compressed"),
        ("a.json", '{"a": [{"text": "a"}], "b": [{"text": "b"}]}', "each of ['a', 'b']"),
        ("a.json", '{"text": ["a", "b"], "label": [1]}', "its lists differ in length"),
        ("a.pkl", CLEAN, "Save it as one of .csv"),
    ],
)
def test_refusals_name_the_cause(file, content, message, read):
    with pytest.raises(InputError, match=re.escape(message)):
        read(content, file)


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("a " * 500_001, "1,000,000 characters"),
        ("word " * 20_001, "100,000 characters"),
        ("a " * 20_001, "20,000 tokens"),
        ("DOT" * 2_000, "5,000 characters without a space"),
    ],
    ids=["line", "sentence", "tokens", "word"],
)
def test_long_texts_are_refused(text, limit, read):
    with pytest.raises(InputError, match=f"line 3.* over the limit of {limit}"):
        read(f"text,label\na,0\n{text},1\n")


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_the_unpacked_size_is_what_counts(suffix, read, monkeypatch):
    content = saved(pd.DataFrame({"text": ["a " * 500] * 2000, "label": [0, 1] * 1000}), suffix)
    monkeypatch.setattr(limits.BYTES, "most", 2 * len(content))
    with pytest.raises(InputError, match="bytes, unpacked"):
        read(content, f"task.{suffix}")


@pytest.mark.parametrize("suffix", WRITERS)
def test_too_many_rows_are_refused(suffix, read, monkeypatch):
    monkeypatch.setattr(limits.ROWS, "most", 2)
    with pytest.raises(InputError, match="over the limit of 2 rows"):
        read(saved(FRAME, suffix), f"task.{suffix}")


TEXTS = st.text("ab é中😀,;|'\"\\\t\n", max_size=12).map(lambda text: f"x{text}")


@pytest.mark.parametrize("suffix", WRITERS)
def test_round_trip(suffix, read, rows):
    @given(st.lists(st.tuples(TEXTS, TEXTS, st.integers(-80, 80).map(lambda n: n / 8)), max_size=4))
    @example([("x\t\t\n", "x", 0.0)])
    def check(drawn):
        written = [*drawn, ("a", "b", 0.5), ("c", "d", 1.5)]
        frame = pd.DataFrame(written, columns=["sentence1", "sentence2", "score"])
        try:
            task = read(saved(frame, suffix), f"task.{suffix}")
        except InputError as error:  # with tabs, a field's lines can each pass for a whole row
            assert suffix == "tsv" and "could be a row, or part of a quoted field" in str(error)
            assert any("\n" in first + second for first, second, _ in drawn)
            task = read(saved(frame, suffix), "task.tsv", quoted=True)
        assert rows(task) == [(" ".join(a.split()), " ".join(b.split()), s) for a, b, s in written]
        assert task.fingerprint == task_from_frame(frame).fingerprint

    check()


@pytest.mark.filterwarnings("ignore::untrained.errors.UntrainedWarning")
@pytest.mark.parametrize("suffix", WRITERS)
def test_mangled_bytes_give_an_error_or_spare_the_other_rows(suffix, read, rows):
    written = [(f"Sentence {number}, café", "ab"[number % 2]) for number in range(8)]
    content = saved(pd.DataFrame(written, columns=["text", "label"]), suffix)
    # Without it, one stray byte makes the whole file pass for an older encoding.
    options = {} if suffix in ("parquet", "xlsx") else {"encoding": "utf-8"}
    junk = st.binary(max_size=3) | st.sampled_from([b'"', b"\n", b",", b"\t", b"\0", b"[", b"\xff"])

    @given(st.integers(0, len(content)), junk, st.booleans())
    def check(start, junk, overwrite):
        mangled = content[:start] + junk + content[start + len(junk) * overwrite :]
        try:
            task = read(mangled, f"task.{suffix}", **options)
        except InputError as error:
            assert f"task.{suffix}" in str(error)
        else:
            assert len(set(written) - set(rows(task))) <= 2

    check()


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("orient", ["columns", "index", "split", "table"])
def test_every_json_layout_of_pandas(orient, indent, read, rows):
    assert rows(read(FRAME.to_json(orient=orient, indent=indent), "task.json")) == ROWS


def test_json_that_wraps_its_records(read, rows):
    records = FRAME.to_dict("records")
    for document in ({"version": 2, "data": records}, FRAME.to_dict("list")):
        assert rows(read(json.dumps(document, indent=1), "task.json")) == ROWS
    task = read(json.dumps({"test": records[2:], "train": records[:2]}), "task.json")
    assert (rows(task), rows(task, "test")) == (ROWS[:2], ROWS[2:])


@pytest.mark.parametrize(
    ("suffix", "pack"),
    [("gz", gzip.compress), ("bz2", bz2.compress), ("zip", lambda data: zipped({"a.csv": data}))],
)
def test_compressed_text(suffix, pack, read, rows, monkeypatch):
    task = read(pack(CLEAN.encode()), f"reviews.csv.{suffix}")
    assert (task.name, rows(task)) == ("reviews", ROWS)
    monkeypatch.setattr(limits.BYTES, "most", 1000)
    with pytest.raises(InputError, match="bytes, unpacked"):
        read(pack(CLEAN.encode() * 100), f"reviews.csv.{suffix}")


def test_spaces_inside_a_quoted_field_stay(read, rows):
    content = 'text,label\n"a ""b"" , c" ,pos\nd,neg\n'
    assert rows(read(content)) == [('a "b" , c', "pos"), ("d", "neg")]


@pytest.mark.parametrize("delimiter", [",", "\t"])
def test_rows_that_run_on_are_counted_and_can_be_dropped(delimiter, read, rows):
    content = "label,text,,\na,one,,\nb,two, runs on,and on\nb,three,,\na,4,5,6,7\n"
    with pytest.raises(InputError, match=r"line 3: .* column 4, and only 2 .*\(2 of 4\)"):
        read(content.replace(",", delimiter))
    with pytest.warns(UntrainedWarning, match=r"\(2 of 4\) are dropped"):
        assert rows(read(None, skip_incomplete=True)) == [("one", "a"), ("three", "b")]


@pytest.mark.parametrize("row", [["c", "=A1"], ["=A1", "=B1"]])
def test_a_formula_that_was_never_calculated_is_named(row, read, rows):
    content = workbook(data=[["text", "label"], ["a", 0], ["b", 1], row])
    with pytest.raises(InputError, match=r"row 4: the \w+ is a formula that was never calculated"):
        read(content, "task.xlsx")
    with pytest.warns(UntrainedWarning, match="are dropped"):
        assert rows(read(None, "task.xlsx", skip_incomplete=True)) == [("a", "0"), ("b", "1")]


def test_formulas_that_gave_empty_text_are_an_empty_row(read, rows):
    content = workbook(data=[["text", "label"], ["a", 0], ["b", 1], ['=""', '=""']])
    with zipfile.ZipFile(io.BytesIO(content)) as book:
        parts = {n: book.read(n).replace(b'4"><f>', b'4" t="str"><f>') for n in book.namelist()}
    assert rows(read(zipped(parts), "task.xlsx")) == [("a", "0"), ("b", "1")]


def test_excels_escaped_carriage_return_is_a_line_break(read, rows):
    content = workbook(data=[["text", "label"], ["good_x000D_\nreally", 1], ["a_x0041_", 0]])
    assert rows(read(content, "task.xlsx")) == [("good really", "1"), ("a_x0041_", "0")]


@pytest.mark.parametrize("suffix", WRITERS)
def test_unused_sentences_stop_a_run_until_the_columns_are_named(suffix, read, capsys):
    frame = FRAME.assign(reply=[f"Thank you for note {n}." for n in range(3)], day="1 May 2024")
    with pytest.raises(InputError, match=r"'reply' would not be used.*`sentence2: reply`"):
        read(saved(frame, suffix), f"task.{suffix}")
    assert "sentences from 'text', labels from 'label'." in capsys.readouterr().err
    assert len(read(None, f"task.{suffix}", text="text").splits["train"].columns) == 1


@pytest.mark.parametrize("suffix", WRITERS)
def test_splits_and_relevance_are_found_in_sorted_columns(suffix, read):
    texts, flags = [f"row {n}" for n in range(220)], [1] * 210 + [0] * 10
    marks = ["train" if flag else "Test" for flag in flags]
    frame = pd.DataFrame({"id": range(220), "fold": marks, "text": texts, "label": [0, 1] * 110})
    task = read(saved(frame, suffix), f"task.{suffix}", keep_copies=True)
    assert {name: len(split) for name, split in task.splits.items()} == {"train": 210, "test": 10}
    frame = pd.DataFrame({"query": texts, "document": texts[::-1], "y": flags})
    with pytest.raises(InputError, match="'y' may say which documents are relevant"):
        read(saved(frame, suffix), f"task.{suffix}")


def test_a_question_and_its_answer_are_a_pair(read, rows):
    task = read("question,answer,label\nWho?,Bob,1\nWho?,Blue,0\n")
    assert rows(task) == [("Who?", "Bob", "1"), ("Who?", "Blue", "0")]


@pytest.mark.parametrize(
    "content",
    [
        'text,label\n"open, still,pos\nsecond,neg\nhe is 5",pos\nx,neg\n',
        'score,text\n1.5,"open\n2.5,second\n3,he is 5"\n4,x\n',
        'text,label\nw,a\n"open,b\nx,c\ny,c\nz",d\n',  # it swallows a whole class
        'query,document\na,"b\nc,d\ne,f\ng,h"\ni,j\n',
        'text\tlabel\n"open\tpos\nx\tneg\ny"\tpos\n"two\nlines"\tneg\n',
    ],
)
def test_an_unclosed_quote_that_swallows_rows_stops_a_run(read, content):
    with pytest.raises(InputError, match=r"joins lines \d to \d.*`quoted: true`"):
        read(content)
    assert any(len(as_text(one)) > 9 for one in read(content, quoted=True).sentences())


@pytest.mark.parametrize(
    "content",
    [
        'text,label\n"Well, it\nwas, then\nfine, or\nso, yes",pos\nx,neg\n',
        'label,text\nyes,"Is it?\nNo, it is not"\nno,x\n',
        'score,text\n1,"Dear Sir,\n\nI paid\n1,000 dollars.\nYours,\nAnn"\n2,x\n',
    ],
)
def test_prose_on_several_lines_is_one_row(read, content):
    assert len(read(content).splits["train"]) == 2


def test_a_file_in_sentevals_probing_format_is_a_task(read, rows):
    marks = ["tr", "tr", "va", "te"]
    lines = [f"{mark}\t{'OI'[n % 2]}\textra\t\" it's {n}.\n" for n, mark in enumerate(marks)]
    task = read("".join(lines), "word_order.txt", keep_copies=True)
    assert (task.name, list(task.splits)) == ("word_order", ["train", "dev", "test"])
    assert task.splits["test"].columns == ([('"', "it's", "3.")],)
    assert rows(task, "dev") == [("\" it's 2.", "O")]
    with pytest.raises(InputError, match="line 5: the sentence is missing"):
        read("".join([*lines, "te\tO\n"]), "word_order.txt")
