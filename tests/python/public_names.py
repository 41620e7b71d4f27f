"""Prints the package's public names and signatures, one fact on each line.

They are read from the source, so that the adapters are listed without MONAI or nnU-Net at hand.
"""

import ast
from functools import cache
from pathlib import Path

import ctpipe

PACKAGE = Path(ctpipe.__file__).parent
PROTOCOLS = ("__init__", "__call__", "__array__", "__dlpack__", "__dlpack_device__")


@cache
def statements_of(path):
    return ast.parse(path.read_text(encoding="utf-8")).body


def definition_of(name, path):
    """The class or function of that name in a module or in what it imports; None for a value."""
    for statement in statements_of(path):
        if isinstance(statement, ast.ClassDef | ast.FunctionDef) and statement.name == name:
            return statement
        for node in statement.body if isinstance(statement, ast.If) else [statement]:
            is_from_sibling = isinstance(node, ast.ImportFrom) and node.level == 1 and node.module
            if is_from_sibling and name in (alias.name for alias in node.names):
                return definition_of(name, path.with_name(f"{node.module}.py"))
    return None


def facts_of_function(name, function):
    if any(ast.unparse(decorator) == "property" for decorator in function.decorator_list):
        return
    yield f"callable {name}"
    arguments = function.args
    ordered = [one for one in arguments.args if one.arg not in ("self", "cls")]
    defaults = [None] * (len(ordered) - len(arguments.defaults)) + arguments.defaults
    for position, one in enumerate(ordered):
        yield f"position {name} {one.arg} {position}"
    for one, default in zip(
        ordered + arguments.kwonlyargs, defaults + arguments.kw_defaults, strict=True
    ):
        yield f"parameter {name} {one.arg}"
        if default:
            yield f"default {name} {one.arg} {ast.unparse(default)}"
        else:
            yield f"required {name} {one.arg}"


def is_public(name):
    return not name.startswith("_") or name in PROTOCOLS


def facts_of_class(name, definition):
    for base in definition.bases:
        yield f"base {name} {ast.unparse(base)}"
    for member in definition.body:
        if isinstance(member, ast.AnnAssign) and is_public(member.target.id):
            yield f"name {name}.{member.target.id}"
        if isinstance(member, ast.FunctionDef) and is_public(member.name):
            yield f"name {name}.{member.name}"
            yield from facts_of_function(f"{name}.{member.name}", member)
    for node in ast.walk(definition):
        is_set = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if is_set and ast.unparse(node.value) == "self" and is_public(node.attr):
            yield f"name {name}.{node.attr}"


def facts_of_module(module, path):
    (names,) = (
        ast.literal_eval(statement.value)
        for statement in statements_of(path)
        if isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) == "__all__"
    )
    for name in names:
        yield f"name {module}.{name}"
        definition = definition_of(name, path)
        if isinstance(definition, ast.FunctionDef):
            yield from facts_of_function(f"{module}.{name}", definition)
        elif definition:
            yield from facts_of_class(f"{module}.{name}", definition)


def facts():
    files = {
        "ctpipe": "__init__.py",
        "ctpipe.stages": "stages.py",
        "ctpipe.monai": "monai.py",
        "ctpipe.torchio": "torchio.py",
        "ctpipe.nnunet": "nnunet/__init__.py",
    }
    found = {fact for name, file in files.items() for fact in facts_of_module(name, PACKAGE / file)}
    # Users get these from the package, and never construct them.
    unpromised = ("ctpipe.Case.__init__", "ctpipe.Volume.__init__")
    return {fact for fact in found if fact.split()[1] not in unpromised}


if __name__ == "__main__":
    print(*sorted(facts(), key=lambda fact: (fact.split()[1], fact)), sep="\n")
