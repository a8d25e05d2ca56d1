"""Plants made-up secrets in a command, and looks for them in all that it leaves."""

import hashlib

SECRETS = KEY, PASSWORD, BEARER = "planted0Key1aaaa", "planted0Word2bbb", "planted0Head3ccc"
ENCODER = ["encoder=custom", "encoder._target_=tests.sweeps.guarded.Api"]


def plant(monkeypatch, key=KEY, written=None):
    """The keys of an encoder that needs all three secrets. `written` stands for the key."""
    url, header = f"https://me:{PASSWORD}@localhost/v1", f"Bearer {BEARER}"
    expected = hashlib.sha256(f"{key} {url} {header}".encode()).hexdigest()
    monkeypatch.setenv("EXPECTED_HASH", expected)
    return [
        *ENCODER,
        f"+encoder.args.api_key={written or key}",
        f"encoder.args.url={url}",
        f"encoder.args.headers.Authorization='{header}'",
        "encoder.args.max_tokens=77",
        "encoder.args.tokenizer=letters",
    ]


def leaks(folder, *outputs):
    """The files under `folder`, and the outputs, that have a secret in their name or content."""
    files = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert files
    contents = files | dict.fromkeys(outputs, b"")
    return [
        place
        for place, content in contents.items()
        if any(secret.encode() in str(place).encode() + content for secret in SECRETS)
    ]
