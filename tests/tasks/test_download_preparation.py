import pytest

from untrained.tasks.senteval import preparation


# The right-hand sides are the output of `cat -v` and SentEval's sed script.
@pytest.mark.parametrize(
    ("line", "tokens"),
    [
        (b"", b""),
        (b'"Hi," he said ("twice").', b"`` Hi , '' he said ( `` twice '' ) . "),
        (b"Mr. X isn't in the U.S.", b"Mr. X is n't in the U.S . "),
        (b"wait...what--$5 & 3%?!", b"wait ... what -- $ 5 & 3 % ? ! "),
        (b"the dogs' I'M we'll they've", b"the dogs ' I 'M we 'll they 've "),
        (b"Cannot say , 'tis gonna rain", b"Can not say , 't is gon na rain "),
        (b"caf\xe9 \x85 \x7f\r", b"cafM-i M-^E ^ ? ^M "),
    ],
)
def test_reviews_follow_the_treebank_rules(line, tokens):
    assert list(preparation.reviews([line])) == [tokens]


def test_trec_loses_backticks_and_apostrophes():
    assert list(preparation.trec([b"HUM:ind Who 's `` X '' ?"])) == [b"HUM:ind Who s  X  ?"]


def test_sick_keeps_its_header_and_its_case():
    lines = [b"id\tsentence_A\tsentence_B\r", b"1\tA man's dog, too\tR&B\t3.5\tNEUTRAL\r"]
    assert list(preparation.sick(lines)) == [
        b"id\tsentence_A\tsentence_B",
        b"1\tA man 's dog , too\tR & B\t3.5\tNEUTRAL",
    ]


def test_sts_benchmark_is_lower_cased_and_loses_extra_fields():
    line = "News\tMSR\t2012\t1\t4.0\tÉté came.\tIt's HOT!\tlicence".encode()
    expected = "News\tMSR\t2012\t1\t4.0\tété came .\tit 's hot !".encode()
    assert list(preparation.sts_benchmark([line])) == [expected]
