"""The scripts beside the package import only names that it has."""

import ast
from importlib import import_module
from importlib.util import find_spec

import pytest
from playing import ROOT

SCRIPTS = [
    path
    for folder in ("benchmarks", "examples", "fuzz", "scripts")
    for path in sorted((ROOT / folder).rglob("*.py"))
]


@pytest.mark.slow
@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_script_imports_names_that_exist(script):
    for node in ast.walk(ast.parse(script.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "pacbench":
            module = import_module(node.module)
            for each in node.names:
                assert hasattr(module, each.name) or find_spec(f"{node.module}.{each.name}")
