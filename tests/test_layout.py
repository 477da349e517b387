"""Imports point one way: train -> export -> device."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
HOST_ONLY = {"torch", "torchvision", "timm", "sklearn", "skl2onnx", "onnx", "scipy", "matplotlib"}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield (node.module or "").split(".")[0]


@pytest.mark.parametrize(
    ("folder", "barred"),
    [("device", {"catchsort_train", "catchsort_export", *HOST_ONLY}), ("export", {"catchsort_train"})],
)
def test_imports_point_one_way(folder, barred):
    files = list((ROOT / folder).rglob("*.py"))
    assert files
    assert [(path.name, name) for path in files for name in imported(path) if name in barred] == []
