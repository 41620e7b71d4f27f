"""Writes ctpipe/stages.py from the parameter tables: generate_stages.py PROGRAM FILE."""

import json
import keyword
import os
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Any

HEAD = '''"""A function for each built-in stage, which gives its entry for a Pipeline's list.

A parameter that is left as None has the stage's default. A plugin's stage is written as in a
config: {"unsharp": {"amount": 2}}.
"""

# Generated from the stages' parameter tables by python/generate_stages.py.

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from ._config import Stage
from ._config import stage as _stage
'''
PLAIN_TYPES = {"boolean": "bool", "integer": "int", "number": "float"}
TEXT = [{"type": "string"}, {"type": "number"}]


def forms_of(schema: dict[str, Any]) -> list[str]:
    """The Python types of the values that a parameter's JSON Schema takes."""
    if "enum" in schema:
        return [f"Literal{schema['enum']!r}"]
    if schema.get("anyOf") == TEXT:
        return ["str", "os.PathLike[str]"]
    if "anyOf" in schema:
        return list(dict.fromkeys(form for part in schema["anyOf"] for form in forms_of(part)))
    if schema["type"] == "array":
        return [f"Sequence[{' | '.join(forms_of(schema['items']))}]"]
    if schema["type"] != "object":
        return [PLAIN_TYPES[schema["type"]]]
    if "properties" in schema:
        return ["Mapping[str, Any]"]
    key = "int" if "propertyNames" in schema else "str"
    return [f"Mapping[{key}, {' | '.join(forms_of(schema['additionalProperties']))}]"]


def function_of(name: str, schema: dict[str, Any], help_text: str) -> str:
    parameters, passed = [], [repr(name)]
    for key, row in schema["properties"].items():
        identifier = key + "_" * keyword.iskeyword(key)
        optional = "" if key in schema.get("required", ()) else " | None = None"
        parameters.append(f"    {identifier}: {' | '.join(forms_of(row))}{optional},\n")
        passed.append(f"{identifier}={identifier}")
    signature = "\n    *,\n" + "".join(parameters) if parameters else ""
    docstring = help_text.removeprefix(f"{name}: ").replace("Example:", "In a config:")
    docstring = textwrap.indent(docstring.replace("\\", "\\\\"), "    ").lstrip()
    return (
        f"\n\ndef {name}({signature}) -> Stage:\n"
        f'    """{docstring}    """\n'
        f"    return _stage({', '.join(passed)})\n"
    )


def main(program: str, destination: str) -> None:
    def ask(*arguments: str) -> str:
        environment = {**os.environ, "CTPIPE_PLUGIN_PATH": ""}
        command = [program, "stages", *arguments]
        return subprocess.check_output(command, env=environment, encoding="utf-8")

    step = json.loads(ask("--schema"))["properties"]["stages"]["items"]
    stages = step["anyOf"][1]["properties"]
    functions = (function_of(name, schema, ask(name)) for name, schema in stages.items())
    text = f"{HEAD}\n__all__ = {['Stage', *stages]!r}\n{''.join(functions)}"
    Path(destination).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
