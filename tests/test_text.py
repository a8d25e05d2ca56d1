import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacremoses import MosesTokenizer

from untrained.text import is_plain_moses, tokenise

MOSES = MosesTokenizer(lang="en")
WORDS = {
    "Korean": "오늘 사과를 먹었다",
    "Chinese, segmented": "我 喜欢 北京 大学",
    "Japanese, segmented": "東京 で コーヒー を 飲み まし た",
    "Hindi": "यह समीक्षा ज़रूर पढ़ें",
    "Sinhala": "ශ්\u200dරී ලංකාව",
    "Persian": "من می\u200cخواهم کتاب\u200cها",
    "Arabic": "كَتَبَ الوَلَدُ ١٢٣",
    "Hebrew": "שָׁלוֹם צה״ל",
    "Thai": "น้ำ ที่นี่ อร่อย",
    "Burmese": "မြန်မာ ကျောင်း",
    "Khmer": "ខ្ញុំ ស្រឡាញ់",
    "Yoruba": "ọ̀rọ̀ ẹ́kọ́",
    "Ukrainian": "м'яч сім’я",
    "Catalan": "col·legi",
    "Khoekhoe": "ǂAakhoe ǂĀ̀",
}


@pytest.mark.parametrize("language", WORDS)
def test_words_between_spaces_stay_whole(language):
    words = unicodedata.normalize("NFC", WORDS[language])
    assert tokenise(f"({words}), {words}!") == ("(", *words.split(), ")", ",", *words.split(), "!")


@pytest.mark.parametrize("text", ["我喜欢北京大学。", "今天天气真的非常好 我们去玩", "東京で飲む"])
def test_unsegmented_chinese_and_japanese_keep_the_tokens_of_moses(text):
    assert list(tokenise(text)) == MOSES.tokenize(text, escape=False)


@pytest.mark.parametrize("word", ["café", "사과"])
def test_decomposed_words_are_composed(word):
    assert tokenise(unicodedata.normalize("NFD", word) + ".") == (word, ".")


@given(st.text("abls AZ19.,'\"-/&?éñÅ’“—…£½°·²™\u00a0\u200b😀", max_size=30))
def test_english_keeps_the_tokens_of_moses(text):
    text = text.replace("l·l", "") + " ❤\ufe0f 1\ufe0f\u20e3 👩\u200d💻 ℹ\ufe0f"
    assert list(tokenise(text)) == MOSES.tokenize(text, escape=False)


@given(st.text(st.characters(exclude_categories=["Cc", "Cs"]), max_size=20))
def test_no_character_is_lost_and_changed_tokens_are_told_apart(text):
    def letters(parts):
        return unicodedata.normalize("NFD", "".join("".join(parts).split()))

    tokens = tokenise(text)
    assert sorted(letters(tokens)) == sorted(letters(text))
    assert is_plain_moses(tokens) == (list(tokens) == MOSES.tokenize(text, escape=False))


def test_given_tokens_are_compared_with_those_of_moses():
    assert is_plain_moses(("It", "works", "."))
    assert not is_plain_moses(("It", "works."))
