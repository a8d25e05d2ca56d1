"""Copies and near copies, against a comparison of every text with every other."""

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from tests.texts import REWORDINGS, sentences
from untrained.tasks.copies import LEAST_SHARED, copy_numbers


def together(numbers):
    return np.equal.outer(numbers, numbers)


def plain_copy_numbers(texts):
    folded = ["".join(filter(str.isalnum, text.lower())) for text in texts]
    grams = [{text[at : at + 4] for at in range(len(text) - 3)} for text in folded]
    near = [[len(a & b) >= LEAST_SHARED * len(a | b) for a in grams] for b in grams]
    return connected_components(np.array(near))[1]


@pytest.mark.parametrize("seed", range(3))
def test_hashing_finds_what_comparing_all_pairs_finds(seed):
    generator = np.random.default_rng(seed)
    texts = sentences(60, seed) + sentences(40, seed, words=4)
    for _ in range(200):  # also rewordings of rewordings, some of them too far from the first
        texts.append(generator.choice([*REWORDINGS.values()])(generator.choice(texts)))
    texts = [text for text in texts if len(text) > 8]
    expected = plain_copy_numbers(texts)
    assert 100 <= len(set(expected)) < 200
    assert np.array_equal(together(copy_numbers(texts, 50)), together(expected))


def test_the_order_of_the_texts_plays_no_part():
    texts = [reword(text) for text in sentences(30) for reword in REWORDINGS.values()]
    order = np.random.default_rng(0).permutation(len(texts))
    shuffled = copy_numbers([texts[place] for place in order], 50)
    assert np.array_equal(shuffled, copy_numbers(texts, 50)[order])


def test_a_template_makes_no_chain_and_hides_no_copies():
    frame = (
        "Dear support team, I am writing about my recent order: {}. "
        "Please get back to me as soon as you can. Kind regards, a customer"
    )
    texts = [frame.format(middle) for middle in sentences(300, words=3)]
    assert np.bincount(plain_copy_numbers(texts)).max() > 250
    numbers = copy_numbers([*texts, *(text.upper() + "!" for text in texts[:20])], 30)
    assert len(set(numbers)) > 250 and np.array_equal(numbers[300:], numbers[:20])


@pytest.mark.parametrize(
    ("first", "second", "are_copies"),
    [
        ("这家餐厅的菜很好吃，服务也很周到", "这家餐厅的菜很好吃 服务也很周到啊！", True),
        ("这家餐厅的菜很好吃", "这家酒店的房间很干净", False),
        ("Straße  gesperrt", "STRASSE GESPERRT!", True),
        ("I love it", "I hate it", False),
        (":)", ":(", False),
        ("👍", "👎", False),
    ],
)
def test_pairs_in_several_scripts(first, second, are_copies):
    assert (len(set(copy_numbers([first, second], 4))) == 1) == are_copies
