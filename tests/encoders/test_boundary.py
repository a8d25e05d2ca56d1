"""Outside `encoders/`, only an encoder's public interface is used."""

import ast
from pathlib import Path

import pytest

import untrained

SOURCE = Path(untrained.__file__).parent
INSIDE = set((SOURCE / "encoders").rglob("*.py"))
INSIDE |= {SOURCE / "pickling.py", SOURCE / "old_pickles.py"}  # which take encoders apart


def is_private(name):
    return name.startswith("_") and not name.endswith("_")


def own_attribute(node):
    return isinstance(node, ast.Attribute) and ast.unparse(node.value) in ("self", "super()")


@pytest.fixture(scope="module")
def forbidden():
    """The underscore members of the encoders' classes, and the subclasses of `Encoder`."""
    nodes = (node for path in INSIDE for node in ast.walk(ast.parse(path.read_bytes())))
    classes = [node for node in nodes if isinstance(node, ast.ClassDef)]
    bases = {kind.name: set(map(ast.unparse, kind.bases)) for kind in classes}
    kinds, members = {"Encoder"}, set()
    while found := {name for name in bases.keys() - kinds if bases[name] & kinds}:
        kinds |= found
    for node in (node for kind in classes if kind.name in kinds for node in ast.walk(kind)):
        if isinstance(node, ast.FunctionDef):
            members.add(node.name)
        elif isinstance(getattr(node, "ctx", None), ast.Store):
            members.add(ast.unparse(node).rpartition(".")[2])
    return set(filter(is_private, members)), kinds - {"Encoder"}


def trespasses(code, members, kinds):
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Attribute) and not own_attribute(node):
            used = {node.attr} & members
        elif isinstance(node, ast.Constant):  # as in getattr(encoder, "_width")
            used = {node.value} & members
        elif isinstance(node, ast.ImportFrom) and node.module.startswith("untrained.encoders"):
            used = [alias for alias in node.names if is_private(alias.name)]
        elif isinstance(node, ast.Call) and ast.unparse(node.func) in ("isinstance", "issubclass"):
            used = {getattr(part, "id", None) for part in ast.walk(node.args[1])} & kinds
        else:
            continue
        if used:
            yield f"line {node.lineno}: {ast.unparse(node)}"


def test_no_other_package_touches_an_underscore_name_or_asks_for_a_class(forbidden):
    outside = set(SOURCE.rglob("*.py")) - INSIDE
    found = {str(path): [*trespasses(path.read_bytes(), *forbidden)] for path in outside}
    assert {name: places for name, places in found.items() if places} == {}


@pytest.mark.parametrize(
    "code",
    [
        "encoder._width",
        "self.encoder._task_vectors",
        "getattr(encoder, '_cheap')",
        "from untrained.encoders.base import _INTERFACE",
        "isinstance(encoder, str | Projected)",
        "issubclass(kind, SIF)",
    ],
)
def test_each_way_in_is_noticed(forbidden, code):
    assert list(trespasses(code, *forbidden))
