"""Words in every script: for BM25, n-grams and word vectors."""

import pickle
import random
import re
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import untrained
from untrained import BM25, BOE, SIF, TFIDF, NGrams, load_encoder, load_vectors, save_encoder
from untrained.encoders.lexical.languages import languages_of
from untrained.encoders.scripts import folded, is_plain, splitter_of, words_and_signs
from untrained.raw_text import RawText

ENGLISH = [
    "The war ended when the old king died.",
    "A man with a hat was waiting at the station.",
    "Cats chase mice in the garden.",
]
GERMAN = [
    "Die Häuser am Fluss sind sehr alt.",
    "Der Hund war gestern mit den Kindern im Garten.",
    "Wir haben die Bücher in der Schule gelesen.",
    "Morgen fahren wir mit dem Zug nach Hause.",
]
RUSSIAN = ["На полке стоят старые книги", "Мальчик гуляет с собакой", "Мы долго ждали поезда"]
CHINESE = ["熊猫每天要吃很多竹子。", "去上海的火车早上八点出发。", "学校的图书馆周末照常开门。"]
# A query, the document that it must find, and others.
SEARCHES = {
    "Chinese": ("熊猫吃什么", *CHINESE),
    "Chinese, one character": ("猫", *CHINESE),
    "Chinese, a word in Latin": ("python", "我们用Ｐｙｔｈｏｎ写程序。", *CHINESE),
    "Japanese": ("コーヒー", "毎朝ｺｰﾋｰを飲みます。", "東京は大きい町です。"),
    "Korean": ("사과", "나는 오늘 사과를 먹었다", "학교에서 친구를 만났다"),
    "Thai": ("แมว", "แมวชอบกินปลามาก", "วันนี้ฝนตกหนัก"),
    "Thai, one letter": ("งู", "มีงูอยู่ในสวน", "วันนี้ฝนตกหนัก"),
    "Khmer": ("សាលា", "ខ្ញុំទៅសាលារៀន", "ឆ្កែ\u200bញ៉ាំ\u200bបាយ"),
    "Burmese": ("ကျောင်း", "သူကျောင်းသွားသည်", "မိုးရွာနေသည်"),
    "Hindi": ("किताबें", "मेज़ पर नई किताब रखी है", "कुएँ का पानी मीठा है"),
    "Sinhala": ("ශ්රී", "ශ්\u200dරී ලංකාව ලස්සන රටකි", "මම පාසල් යනවා"),
    "Arabic": ("مدرسة", "ذَهَبَ الوَلَدُ إِلَى المَدْرَسَةِ", "الطقس جميل في هذا اليوم"),
    "Hebrew": ("שלום", "שָׁלוֹם לכל החברים", "הילד קורא ספר"),
    "Russian": ("книга", *RUSSIAN),
    "Russian, with stress": ("замок", "Старый за\u0301мок стоит на горе", *RUSSIAN),
    "Greek": ("ΔΡΟΜΟΣ", "Οι δρόμοι της πόλης είναι στενοί", "Το παιδί διαβάζει ένα βιβλίο"),
    "Turkish I": ("ırmak", "IRMAK bu yıl çok güzel akıyor", "Çocuklar bahçede oyun oynuyor"),
    "Turkish İ": ("izmir", "Yarın İzmir'e gidiyoruz", "Çocuklar bahçede oyun oynuyor"),
    "Vietnamese": ("ý", "Tôi thích món ăn của nước Ý", "Hôm nay trời rất đẹp"),
    "German": ("Haus am Flusse", *GERMAN),
    "German, decomposed": ("Bücher", unicodedata.normalize("NFD", GERMAN[2]), *GERMAN[:2]),
    "Russian among English": ("книга", *RUSSIAN, *ENGLISH * 5),
    "English among Russian": ("chasing", *ENGLISH[::-1], *RUSSIAN * 5),
    "English among German": ("war", *ENGLISH, GERMAN[0], *GERMAN[2:] * 3),
    "one Chinese document": ("熊猫", CHINESE[0], *(f"{ENGLISH[0]} {n}" for n in range(2000))),
}


def scores(encoder, query, documents):
    encoder.fit(documents)
    return (encoder.encode_query([query]) @ encoder.encode(documents).T).toarray()[0]


def label(encoder, documents, queries=()):
    documents = [RawText(text, "document") for text in documents]
    queries = [RawText(text, "query") for text in queries]
    return splitter_of(encoder).label(documents, documents + queries)


@pytest.mark.parametrize("case", SEARCHES)
def test_bm25_finds_the_document(case):
    query, *documents = SEARCHES[case]
    found = scores(BM25(), query, documents)
    assert found[0] > found[1:].max()


def test_stop_words_are_those_of_the_corpus_unless_settings_name_others():
    assert not scores(BM25(), "die", GERMAN).any()
    assert scores(BM25(stop_words=None), "die", GERMAN).any()
    assert not scores(BM25(stemmer=None), "die Buch", GERMAN).any()
    assert scores(BM25(stemmer="english"), "die", GERMAN).any()
    assert not scores(BM25(stemmer="german"), "war", ENGLISH).any()


@pytest.mark.parametrize(
    "documents",
    [
        ["Dogs bark"],
        ["cat", "data", "menu", "pasta", "radio", "taxi"],
        [f"Bosch GSR-{n} 18V" for n in range(50)],
        ["Musculus biceps brachii", "Arteria carotis interna", "Nervus vagus", "Escherichia coli"],
        ["kubectl get pods -n kube-system", "sudo apt-get install nginx", "git rebase -i HEAD~3"],
        ["NF-κB and TNF-α in 5 µM of β-catenin", "A café for 10 m², ❤\ufe0f 1\ufe0f\u20e3"],
        [*ENGLISH * 30, "The old capital is called Nanjing (南京市) to this day."],
    ],
)
def test_english_is_split_by_bm25s_whatever_its_jargon(documents):
    assert label(BM25(), documents) == ""


def test_a_query_finds_a_name_that_an_english_document_quotes():
    documents = [*ENGLISH * 30, "The old capital is called Nanjing (南京市) to this day."]
    assert label(BM25(), documents, ["南京"]) == "en"


def test_the_order_of_documents_does_not_decide_their_language():
    documents = [f"{text} {n}" for n in range(60) for text in (*ENGLISH, *GERMAN[:3], RUSSIAN[0])]
    orders = [random.Random(seed).sample(documents, len(documents)) for seed in range(3)]
    assert len({repr(languages_of(order)) for order in [*orders, sorted(documents)]}) == 1


@pytest.mark.parametrize(
    ("language", "plain"), {"en": 96.6, "de": 93.8, "ru": 95.1, "hi": 95.5, "zh": 96.4}.items()
)
def test_bm25_scores_xquad_as_a_plain_script_does(real_data, language, plain):
    table = untrained.evaluate(BM25(), f"XQuAD-{language}", data=real_data / "embedding-tasks")
    assert table["test"][0] == pytest.approx(plain, abs=1)


@given(st.text(st.characters(exclude_categories=["Cn"]), max_size=20))
def test_splitting_loses_no_character_and_leaves_plain_text_as_it_was(text):
    parts = words_and_signs(folded(text))
    assert "".join(parts) == "".join(folded(text).split())
    if is_plain(text):
        assert parts == re.findall(r"\w+|[^\w\s]", text.lower())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("नई किताब।", "नई किताब ।"),
        ("我用Python。", "我 用 python 。"),
        ("มีงู", "มี งู"),
        ("İzmir كَتَبَ", "izmir كتب"),
    ],
)
def test_the_words_of_ngrams(text, words, tmp_path):
    encoder = NGrams(word_range=[1, 1], char_range=None, min_count=1).fit([text])
    assert encoder.state()["ngrams"]["word"] == sorted(words.split())
    save_encoder(encoder, tmp_path / "saved")
    assert load_encoder(tmp_path / "saved").encode([text]).nnz == len(words.split())


@pytest.mark.parametrize(
    ("queries", "documents"),
    [(["熊猫", "火车", "图书馆"], CHINESE), (["king", "hat", "mice"], ENGLISH)],
)
def test_ngrams_find_a_document_by_a_word_that_no_other_has(queries, documents):
    table = pd.DataFrame({"query": queries, "document": documents})
    assert untrained.evaluate(NGrams(), table)["test"][0] == 100


def test_ngrams_get_a_new_id_only_where_queries_may_add_to_them():
    assert label(NGrams(), ENGLISH, ["king"]) == "queries"
    assert label(NGrams(max_features=1), ENGLISH, ["king"]) == ""
    assert label(NGrams(), ENGLISH) == label(NGrams(min_count=1), ENGLISH, ["king"]) == ""


def vectors_of(words, folder):
    rows = zip(words.split(), np.random.default_rng(0).normal(size=(99, 4)), strict=False)
    lines = (f"{word} {' '.join(map(str, row))}\n" for word, row in rows)
    (folder / "vectors.txt").write_text("".join(lines), "utf-8")
    return load_vectors(folder / "vectors.txt")


@pytest.mark.parametrize("kind", [BOE, TFIDF, SIF])
@pytest.mark.parametrize(
    ("known", "text", "tokens"),
    [
        ("北京 北京大学 大学 我 喜欢 。", "我喜欢北京大学吗。", "我 喜欢 北京大学 吗 。"),
        ("北京 北京大学 大学 T恤", "北京 大学 T恤", "北京 大学 T恤"),
        ("แมว ชอบ กิน ปลา A", "แมวชอบกินปลา (Tom's)", "แมว ชอบ กิน ปลา ( Tom 's )"),
        ("コーヒー を 飲み ます", "コーヒーを飲みます", "コーヒー を 飲み ます"),
        ("नई किताब है ।", "नई किताब है।", "नई किताब है ।"),
        ("the cat sat", "The CAT sat", "the cat sat"),
        ("The the cat sat", "The CAT sat", "The CAT sat"),
    ],
)
def test_raw_text_becomes_the_words_that_the_vectors_have(kind, known, text, tokens, tmp_path):
    vectors, other = vectors_of(known, tmp_path), known.split()[:2]
    raw, split = (kind(vectors).fit([own, other]) for own in (text, tokens.split()))
    np.testing.assert_allclose(raw.encode([text]), split.encode([tokens.split()]), atol=1e-6)
    assert raw.coverage([text]) == np.mean([token in known.split() for token in tokens.split()])


def test_given_tokens_stay_as_they_are(tmp_path):
    assert BOE(vectors_of("the 北京 大学", tmp_path)).coverage([["The", "北京大学"]]) == 0


def test_pickles_split_as_their_originals(tmp_path):
    for encoder in (BM25(), NGrams(min_count=1), BOE(vectors_of("熊猫 火车", tmp_path))):
        copy = pickle.loads(pickle.dumps(encoder.fit(CHINESE)))
        assert not (copy.encode(CHINESE) != encoder.encode(CHINESE)).sum()
