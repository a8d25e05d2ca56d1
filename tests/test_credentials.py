"""What counts as a secret. Every value here is made up."""

import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from untrained import credentials
from untrained.credentials import redacted, redacting_output, remember, without_secrets
from untrained.errors import InputError, describe

FAKE = "made0up1Value2for3tests"
NAMES = """api_key apiKey APIKey apikey OPENAI_API_KEY X-Api-Key key openai_key token hf_token auth
use_auth_token password PGPASSWORD client_secret aws_secret_access_key aws_access_key_id
Authorization Proxy-Authorization Cookie Ocp-Apim-Subscription-Key credentials"""


@pytest.fixture(autouse=True)
def nothing_known(monkeypatch):
    monkeypatch.setattr(credentials, "_known", set())


@pytest.mark.parametrize("name", NAMES.split())
def test_a_secret_is_left_out_by_its_name_at_any_depth(name):
    settings = {"model": "m", "args": {"headers": {name: FAKE}, "width": 8}}
    assert without_secrets(settings) == {"model": "m", "args": {"width": 8}}
    assert redacted(f"The server refused {FAKE}.") == "The server refused ***."


@pytest.mark.parametrize(
    "settings",
    [
        {"max_tokens": 512, "tokenizer": "bert-base-uncased", "tokens": ["a", "b"], "top_k": 3},
        {
            "token": "cls",
            "pad_token": "[PAD]",
            "eos_token": "<|endoftext|>",
            "sep_token": "@@SEP@@",
        },
        {"token": "mean_pooling", "use_auth_token": True, "api_key": None, "num_token": 12345678},
        {"key": "sentence_embedding", "output_key": "layer_12", "key_dim": 64, "author": FAKE},
        {"model_key": "3fa2c1d0aabbccdd", "api_key_env": "MY_KEY", "revision": FAKE},
        {"url": "http://127.0.0.1:8080/models/m@v2?dim=8", "model": "models:/m@champion"},
        {"prefix": "password: ", "prompt": "Basic questions: what is a secret?", "args": {}},
        {"optim": "sgd,lr=0.1", "empty": "", "zero": 0, "layers": [], "pair": (1, 2)},
    ],
)
def test_an_ordinary_setting_stays_or_two_settings_would_share_their_results(settings):
    assert without_secrets(settings) == settings


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("https://me:{}@127.0.0.1/v1", "https://127.0.0.1/v1"),
        ("postgresql://me:a@/{}@localhost:5432/runs", "postgresql://localhost:5432/runs"),
        ("https://{}@localhost/v1", "https://localhost/v1"),
        ("http://localhost/v1?dim=8&key={}", "http://localhost/v1?dim=8&"),
        ("http://localhost/v1?api-key={}", "http://localhost/v1?"),
        ("host=localhost;Password={}", "host=localhost;"),
        ("Authorization: Bearer {}", ""),
        ("Bearer {}", ""),
        ("sk-{}", ""),
    ],
)
def test_a_secret_inside_a_text(text, rest):
    assert FAKE not in redacted(f"Cannot reach {text.format(FAKE)} now")
    assert without_secrets([text.format(FAKE)]) == [rest]


def test_a_secret_variable_counts_under_any_name(monkeypatch, tmp_path):
    monkeypatch.setenv("VENDOR_API_KEY", FAKE)
    monkeypatch.setenv("VENDOR_CREDENTIALS", str(tmp_path))
    settings = {"account": FAKE, "url": f"http://localhost/{FAKE}", "folder": str(tmp_path)}
    assert without_secrets(settings) == {"url": "http://localhost/", "folder": str(tmp_path)}


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("run +encoder.args.api_key=abc dim=8", "run +encoder.args.api_key=*** dim=8"),
        ("encoder.args={api_key:abc,dim:8}", "encoder.args={api_key:***,dim:8}"),
        ("with {'password': 'abc', 'dim': 8}", "with {'password': '***', 'dim': 8}"),
        ("encoder.args.api_key=${oc.env:KEY} max_tokens=512", None),
        ("api_key: it is required. See http://localhost:80/key", None),
    ],
)
def test_a_message_that_quotes_settings(message, shown):
    assert str(InputError(message)) == (shown or message)


@given(st.text(st.characters(codec="utf-8"), min_size=8).filter(lambda text: "*" not in text))
def test_whatever_its_characters_a_known_secret_is_in_no_error(secret):
    credentials._known.clear()
    remember({"password": secret})
    assert secret not in describe(ValueError(f"{secret} or {secret!r}"))


def test_other_peoples_output_and_an_escaping_error(capsys, monkeypatch):
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    remember({"api_key": FAKE})
    with pytest.raises(ValueError, match=FAKE) as caught, redacting_output():
        print("sending", FAKE)
        raise ValueError(FAKE)
    sys.excepthook(caught.type, caught.value, caught.tb)
    out, errors = capsys.readouterr()
    assert out == "sending ***\n"
    assert errors.endswith("ValueError: ***\n")
