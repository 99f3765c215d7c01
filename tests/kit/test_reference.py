"""Every exported name is in the manual, and what the page on engines names exists."""

import ast
import importlib
import inspect
import re
from pathlib import Path

import pytest

from satisfit import expression

DOCS = Path(__file__).parents[2] / "docs"


def exported(module):
    if module is not expression:
        return set(module.__all__)
    nodes = ast.walk(ast.parse(inspect.getsource(module)))
    imported = {node.asname or node.name for node in nodes if isinstance(node, ast.alias)}
    return {name for name in vars(module) if not name.startswith("_")} - imported


@pytest.mark.parametrize(
    "name", ["satisfit", "satisfit.expression", "satisfit.conditions", "satisfit.testing"]
)
def test_every_exported_name_is_documented(name):
    pages = "\n".join(
        (DOCS / page).read_text() for page in ("api.md", "hooks.md", "plugins.md", "text.md", "patterns.md")
    )
    quoted = " ".join(re.findall(r"^```py\n.*?^```|(?<!`)`[^`\n]+`", pages, re.MULTILINE | re.DOTALL))
    module = importlib.import_module(name)
    assert sorted(exported(module) - set(re.findall(r"\w+", quoted))) == []
    assert all(hasattr(module, own) for own in exported(module))


def test_the_page_on_engines_names_each_engine_and_only_what_exists():
    listed, modules = set(), []
    for first, calls in re.findall(
        r"^\| (`.*?)? ?\| (`.*?) \|", (DOCS / "engines.md").read_text(), re.MULTILINE
    ):
        modules = re.findall(r"`([\w.]+)`", first) or modules
        listed |= {module.partition(".")[0] for module in modules}
        found = {
            name for module in modules for name in vars(importlib.import_module(f"satisfit.engines.{module}"))
        }
        assert set(re.findall(r"`(\w+)[(`]", calls)) <= found, first
    folder = Path(importlib.import_module("satisfit.engines").__file__).parent
    assert listed == {path.stem for path in folder.iterdir() if not path.name.startswith("_")}
