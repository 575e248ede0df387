"""The examples in docstrings and in the manual run."""

import doctest
import importlib
import re
import shlex
from pathlib import Path

import keras
import numpy as np
import pytest

import aezoo

ROOT = Path(__file__).parents[1]
PACKAGES = {"zoo": "aezoo", "training": "aezoo.training", "export": "aezoo.export"}
MODULES = [
    ".".join([package, *path.relative_to(ROOT / folder).with_suffix("").parts])
    for folder, package in PACKAGES.items()
    for path in sorted((ROOT / folder).rglob("*.py"))
    if ">>>" in path.read_text("utf-8")
]
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if "```python" in page.read_text("utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_docstrings(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"np": np, "keras": keras, "aezoo": aezoo}
    results = doctest.testmod(importlib.import_module(name), extraglobs=names)
    assert results.attempted and not results.failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_manual(page, tmp_path, monkeypatch, command_line):
    """Python blocks run in order, and so do the shell blocks of a walk-through."""
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text("utf-8"), {"__name__": "example"}
    walk = page.name.startswith("walk")
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "sh" and walk:
            for program, *arguments in map(shlex.split, code.splitlines()):
                assert program == "aezoo"
                command_line(*arguments)
    for target in re.findall(r"\]\(([^)#:]+)[^):]*\)", text):
        assert (page.parent / target).exists(), target
        assert not (walk and target.endswith(".png")) or Path(Path(target).name).exists()
