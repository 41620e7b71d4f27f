"""Writes the sample volumes and their references: generate.py [GROUP...]

A group is a module of this folder with a function make(group).
"""

import importlib
import sys
from pathlib import Path

from common import Group, make_samples


def main() -> None:
    modules = {path.stem for path in Path(__file__).parent.glob("*.py")} - {"common", "generate"}
    make_samples()
    for name in sys.argv[1:] or sorted(modules):
        module = importlib.import_module(name)
        if hasattr(module, "make"):
            group = Group(name)
            module.make(group)
            group.write()
            print(f"{name}: {len(group.cases)} cases")


if __name__ == "__main__":
    main()
