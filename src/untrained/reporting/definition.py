"""The YAML file that defines a table or a curve."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import Field

from untrained.errors import InputError
from untrained.io.decoding import read_text
from untrained.settings import Settings, build

Conditions = dict[str, Any]  # keys of the command line, each with a value or a list of them


@dataclass(eq=False)
class Definition(Settings):
    title: str | None = None  # by default the file's name
    caption: str = ""
    tasks: Any = None  # a name, a list, or `task: heading` lines; by default all that were run
    rows: Any = None  # `heading: conditions` lines, or the keys whose values get a row each
    where: Conditions = field(default_factory=dict)  # for all rows
    x: str | None = None  # the key on the x axis, which makes it a curve
    x_label: str | None = None
    metric: str | None = None  # shown in place of the main one, which still chooses the settings
    best_on: Any = None  # the tasks that choose one setting for all; by default each its own
    average: bool = False
    bold: bool = True
    guessing: bool = True
    decimals: Annotated[int, Field(ge=0, le=4)] = 1


class _Loader(yaml.SafeLoader):
    """PyYAML keeps the last of two equal keys, which would drop a row unseen."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = [str(key.value) for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if names[index] in names[:index]:
                raise InputError(f"line {key.start_mark.line + 1} repeats {key.value!r}.")
        return super().construct_mapping(node, deep)


def read_definition(path: Path) -> Definition:
    text = read_text(path)
    try:
        if not re.fullmatch(r"[\w-]+", path.stem, re.ASCII):  # LaTeX reads files of that name
            raise InputError("use only letters, digits, - and _ in its name.")
        if not isinstance(values := yaml.load(text, _Loader), dict):
            raise InputError("it should hold `key: value` lines, such as `x: dim`.")
        return build(Definition, values, "table")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
