"""ELMo's sizes, as in AllenNLP's options file. Keys that only training needs are ignored."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError

from untrained.errors import InputError
from untrained.io.reading import read_once
from untrained.settings import Count, Natural, Positive


class Embedding(BaseModel):
    dim: Count


class CharacterOptions(BaseModel):
    embedding: Embedding
    filters: Annotated[list[tuple[Count, Count]], Field(min_length=1)]  # width, and how many
    activation: Literal["relu", "tanh"]
    n_highway: Natural
    max_characters_per_token: Annotated[int, Field(ge=3)]  # with a marker at each end


class LSTMOptions(BaseModel):
    n_layers: Count
    dim: Count
    projection_dim: Count
    cell_clip: Positive
    proj_clip: Positive
    use_skip_connections: Literal[True]


class Options(BaseModel):
    char_cnn: CharacterOptions
    lstm: LSTMOptions


# So that random weights need no download.
PUBLISHED_SIZES = {
    "char_cnn": {
        "embedding": {"dim": 16},
        "filters": [[1, 32], [2, 32], [3, 64], [4, 128], [5, 256], [6, 512], [7, 1024]],
        "activation": "relu",
        "n_highway": 2,
        "max_characters_per_token": 50,
    },
    "lstm": {
        "n_layers": 2,
        "dim": 4096,
        "projection_dim": 512,
        "cell_clip": 3,
        "proj_clip": 3,
        "use_skip_connections": True,
    },
}


def as_options(values: Any, source: str = "ELMo's options") -> Options:
    if not isinstance(values, dict):
        raise InputError(f"{source}: expected a JSON object with char_cnn and lstm.")
    try:
        options = Options.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        reason = (
            first["msg"].replace("Input should", "should").replace("Field required", "is missing")
        )
        raise InputError(f"{source}: {'.'.join(map(str, first['loc']))} {reason}.") from None
    if max(options.char_cnn.filters)[0] > options.char_cnn.max_characters_per_token:
        raise InputError(f"{source}: a filter is wider than max_characters_per_token.")
    return options


@read_once
def read_options(path: Path) -> Options:
    try:
        values = json.loads(path.read_bytes())  # from bytes, so that it finds the encoding
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not ELMo's options file, which is JSON: {error}.") from None
    return as_options(values, str(path))
