"""Imports point one way: train -> export -> device, and without a loop inside a package."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
HOST_ONLY = {"torch", "torchvision", "timm", "sklearn", "skl2onnx", "onnx", "scipy", "matplotlib"}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize(
    ("folder", "barred"),
    [("device", {"catchsort_train", "catchsort_export", *HOST_ONLY}), ("export", {"catchsort_train"})],
)
def test_imports_point_one_way(folder, barred):
    files = list((ROOT / folder).rglob("*.py"))
    assert files
    assert [(path.name, name) for path in files for name, *_ in imported(path) if name in barred] == []


@pytest.mark.parametrize("depth", [1, 3], ids=["folders", "modules"])
@pytest.mark.parametrize("package", ["device/catchsort", "export/catchsort_export", "train/catchsort_train"])
def test_no_import_leads_back_to_its_start(package, depth):
    root = ROOT / package
    modules = {path.relative_to(root).with_suffix("").parts: path for path in root.rglob("*.py")}
    needs = defaultdict(set)
    for module, path in modules.items():
        for name, *parts in imported(path):
            targets = {other[:depth] for other in modules if other == tuple(parts[: len(other)])}
            needs[module[:depth]] |= targets - {module[:depth]} if name == root.name else set()
    assert any(needs.values())
    TopologicalSorter(needs).prepare()
