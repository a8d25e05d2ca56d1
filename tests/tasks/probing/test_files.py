import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.tasks.probing.treebank import conllu, documents, written
from untrained.errors import InputError
from untrained.tasks.probing import files
from untrained.tasks.probing.corpus import Corpus
from untrained.tasks.probing.files import corpus_files, corpus_name, read_file
from untrained.tasks.probing.treebanks import read_treebank

FRENCH = """\
# newdoc id = menu
# text = Le goût du thé, 5 000 fois.
1	Le	le	DET	_	_	2	det	_	_
2	goût	goût	NOUN	_	Gender=Masc|Number=Sing	0	root	_	_
3-4	du	_	_	_	_	_	_	_	_
3	de	de	ADP	_	_	5	case	_	_
4	le	le	DET	_	_	5	det	_	_
5	thé	thé	NOUN	_	_	2	nmod:poss	_	SpaceAfter=No
5.1	est	être	AUX	_	_	_	_	2:cop	_
6	5 000	5 000	NUM	_	_	7	nummod	_	_
7	fois	fois	NOUN	_	_	2	nmod	_	_
"""


def parsed(text):
    return list(read_treebank(text.split("\n"), "menu.conllu"))


def test_tokens_are_what_is_written_and_the_tree_is_over_words():
    (passage,) = parsed(FRENCH)
    assert passage.tokens == ("Le", "goût", "du", "thé", "5", "000", "fois")
    assert (passage.document, passage.heads) == ("menu", (1, -1, 4, 4, 1, 6, 1))
    assert [number for number in range(7) if passage.is_token(number)] == [0, 1, 4, 6]
    assert passage.words[1].feature("Number") == "Sing"
    assert passage.words[4].relation == "nmod"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1\tLe\t", "1 Le\t", "line 3: expected 10 tab-separated fields, found 9"),
        ("1\tLe\t", "one\tLe\t", "line 3: .*'one' is not a valid ID"),
        ("1\tLe\t", "1\t\t", "line 3: a word needs an ID and a FORM"),
        ("7\tfois", "8\tfois", "line 11: expected word 7, found 8"),
        ("3-4", "3-9", "line 11: the sentence ends before word 9"),
        ("7\tnummod", "9\tnummod", "line 10: HEAD should be a number from 0 to 7"),
        ("7\tnummod", "0\tnummod", "line 3: this sentence has 2 words with HEAD 0"),
        ("2\tnmod\t", "6\tnmod\t", "line 10: this word's heads run in a circle"),
    ],
)
def test_a_malformed_line_is_refused_with_its_place(old, new, message):
    with pytest.raises(InputError, match=f"menu.conllu, {message}"):
        parsed(FRENCH.replace(old, new))


@given(st.integers(0, len(FRENCH)), st.integers(0, 3), st.text("0123-._\t\n #a", max_size=3))
def test_a_damaged_file_is_refused_or_gives_trees(start, cut, inserted):
    try:
        passages = parsed(FRENCH[:start] + inserted + FRENCH[start + cut :])
    except InputError as error:
        assert "menu.conllu, line" in str(error)
        return
    for one in passages:
        assert all(one.ancestors(word)[-1] == one.root for word in range(len(one.words)))
        assert all(place < len(one.tokens) for place in one.places)


def test_words_without_heads_are_plain_tokens():
    (passage,) = parsed(conllu("Hello _ _ _", "there _ _ _"))
    assert (passage.tokens, passage.words) == (("Hello", "there"), ())


def test_documents_without_ids_differ():
    text = "".join(f"# newdoc\n{conllu(f'{word} X 0 root') * 2}" for word in ("Yes", "No"))
    first, second, third, _ = (passage.document for passage in parsed(text))
    assert first == second != third


def partition(*paths):
    return [(one.tokens, part) for one, part in Corpus(map(read_file, paths)).part.items()]


def test_names_order_packing_line_endings_and_copies_of_files_play_no_part(tmp_path):
    first, second = ("".join(documents(40)[start::2]) for start in (0, 1))
    packed = tmp_path / "z.conllu.gz"
    packed.write_bytes(gzip.compress(first.replace("\n", "\r\n").encode("utf-8-sig")))
    plain = [written(tmp_path / "a.conllu", first), written(tmp_path / "b.txt", second)]
    assert partition(*plain) == partition(plain[1], packed, plain[1])


def test_a_corpus_that_is_one_document_still_has_three_partitions(tmp_path):
    parts = [part for _, part in partition(written(tmp_path / "a.conllu", *documents(1, 400)))]
    shares = [parts.count(part) / len(parts) for part in ("tr", "va", "te")]
    assert shares == pytest.approx([0.7, 0.1, 0.2], abs=0.05)


def test_only_distinct_prose_of_5_to_28_tokens_is_kept(tmp_path):
    lines = [
        *("It rained on 3 May!", "it rained on 4 May!", "Too short.", "word " * 29, ""),
        *("Write to me at ann@example.com today.", "Tel. 555 - 0100 - 12"),
    ]
    kept = partition(written(tmp_path / "a.txt", "\n".join(lines)))
    assert [" ".join(tokens) for tokens, _ in kept] == ["It rained on 3 May !"]


def test_plain_text_keeps_a_word_whole_at_either_apostrophe(tmp_path):
    (passage,) = read_file(written(tmp_path / "a.txt", "L'an, don\u2019t say 'no' today"))
    assert passage.tokens == ("L'an", ",", "don\u2019t", "say", "'", "no", "'", "today")


@pytest.mark.parametrize(
    "line",
    [
        "I do n't think it 's what they 're after",
        "L' eau qu' il boit jusqu\u2019 au soir",
        "1 dog and 2 cats",
    ],
)
def test_text_that_is_split_into_tokens_is_not_cut_again(tmp_path, line):
    (passage,) = read_file(written(tmp_path / "a.txt", line))
    assert passage.tokens == tuple(line.split())


def test_plain_japanese_has_a_token_for_each_han_character_and_run_of_kana(tmp_path):
    (passage,) = read_file(written(tmp_path / "a.txt", "今日はとても寒い。"))
    assert passage.tokens == ("今", "日", "はとても", "寒", "い", "。")


@pytest.mark.parametrize(
    ("pattern", "wanted"),
    [
        ("UD_French-*", ["fr_a-ud-dev.conllu", "fr_b-ud-dev.conllu"]),
        ("*/fr_*", ["fr_a-ud-dev.conllu", "fr_b-ud-dev.conllu"]),
        ("UD_French-A/*", ["fr_a-ud-dev.conllu"]),
        ("texts/*", ["one.txt", "two.txt.gz"]),
    ],
)
def test_a_pattern_finds_the_folders_of_a_release_or_plain_texts(tmp_path, pattern, wanted):
    root = tmp_path / "ud [2.15]"
    for name in (
        *("UD_French-A/fr_a-ud-dev.conllu", "UD_French-A/fr_a-ud-dev.txt"),
        *("UD_French-B/fr_b-ud-dev.conllu", "texts/one.txt", "texts/two.txt.gz", "texts/README"),
    ):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    assert [file.name for file in corpus_files(root / pattern)] == wanted


def test_languages_are_not_pooled_unasked(tmp_path):
    for name in ("en_a-ud-dev", "fr_b-ud-dev", "fr_b-ud-test"):
        written(tmp_path / f"{name}.conllu", FRENCH)
    with pytest.raises(InputError, match=r"several languages \(en, fr\).*en_\*"):
        corpus_files(tmp_path)
    found = corpus_files(tmp_path / "fr_*")
    assert (len(found), corpus_name(tmp_path / "fr_*", found)) == (2, "fr_b")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "text,label\n", "neither CoNLL-U nor plain text"),
        ("a.txt", "1\tIt rained all day.\n", "columns separated by tabs"),
        ("a.txt", "วันนี้อากาศดีมากเราจึงออกไปเดินเล่นที่สวน\n", "no spaces between its words"),
        ("a.conll", FRENCH.replace("\t", "  ")[:200], "line 3: expected 10 tab-separated fields"),
        ("a.txt", "The/DT dog/NN barked/VBD all/DT day/NN ./.\n", "a tag on each word"),
        ("a.conllu.gz", "not packed", "Cannot read"),
        ("a.txt", "long " * 100, "over the limit of 400 bytes"),
    ],
)
def test_what_is_no_corpus_is_refused(tmp_path, monkeypatch, name, content, message):
    monkeypatch.setattr(files, "MOST_BYTES", 400)
    with pytest.raises(InputError, match=message):
        list(read_file(written(tmp_path / name, content)))
