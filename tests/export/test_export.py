import json
from dataclasses import replace
from itertools import permutations

import numpy as np
import onnx
import pytest
from click.testing import CliRunner

from catchsort.cli import main
from catchsort.core.errors import ModelError
from catchsort.model.judge import Judge
from catchsort.model.runtime import Model
from catchsort.model.spec import InputSpec
from catchsort_export.int8 import quantizer
from catchsort_export.run_folder import RunFolder
from catchsort_train.network.composed import stacked
from catchsort_train.recipes import RECIPES
from tests.support.datasets import catchsort, catchsort_json, photo_set


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(RECIPES, "fast", replace(RECIPES["fast"], input=InputSpec(width=96, height=64)))
        photos = photo_set(folder / "photos", animals=48, photos=1)
        rows = (photos / "labels.csv").read_text().splitlines()
        kinds = ("Kind", *(("plain", "Spotted thin", "plain", "spotted broad")[row % 4] for row in range(48)))
        (photos / "labels.csv").write_text("\n".join(map(",".join, zip(rows, kinds, strict=True))))
        catchsort("train", photos, "--out", folder / "run", "--epochs", 12, "--fold", 0, "--task", "kind")
    return folder / "run"


def export(run, out, *options):
    return CliRunner().invoke(main, ["export", str(run), "--out", str(out), *options], catch_exceptions=False)


def test_one_verified_int8_file_that_sorts(run, tmp_path):
    figures = json.loads(export(run, tmp_path / "model.onnx", "--miss-rate", "0.2", "--json").stdout)
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]
    assert figures["precision"] == "int8" and figures["size"] < figures["float_size"]
    assert figures["comparisons"]["health"]["views"] == 2000
    assert figures["comparisons"]["health"]["agreement"] >= 0.99
    assert onnx.load(tmp_path / "model.onnx").ir_version <= 11
    assert b"site-packages" not in (tmp_path / "model.onnx").read_bytes()
    (scored,) = catchsort_json("evaluate", tmp_path / "model.onnx", run / "held-back.csv")
    assert scored["lanes"] == figures["lanes"]
    assert scored["health"]["photo"]["balanced_accuracy"] > 0.8
    assert scored["lanes"]["healthy"]["pass"] > 0
    assert figures["summary"][0].startswith("Of 100 healthy animals")
    assert scored["kind"]["photo"]["accuracy"] > 0.8 and scored["kind"]["right"] > 5
    assert {own["value"] for own in scored["by_class"]} >= {"Lake A", "plain"}
    for verdict in catchsort_json("classify", tmp_path / "model.onnx", run / "held-back.csv"):
        assert verdict["kind"] in ("plain", "Spotted thin", "spotted broad", "unknown")
        assert 1 / 3 < verdict["kind_p"] <= 1
    judge = Judge.load([tmp_path / "model.onnx"])
    assert set(judge.tasks["kind"].spec.tasks["kind"].only_sick) == {"Spotted thin", "spotted broad"}
    assert_no_lost_block_goes_unnoticed(tmp_path / "model.onnx")
    assert_one_animal_is_told_from_two(judge, RunFolder(run).load().held_back)


def assert_no_lost_block_goes_unnoticed(path):
    file = path.read_bytes()
    for start in range(0, len(file), 4096):
        with pytest.raises(ModelError, match="damaged"):
            Model(path, graph=(file[:start] + bytes(4096) + file[start + 4096 :])[: len(file)])


def assert_one_animal_is_told_from_two(judge, cases):
    rng, views = np.random.default_rng(0), cases.items
    pairs = [judge.judge([stacked(lower, upper, rng)]) for lower, upper in permutations(views[:5], 2)]
    assert np.mean([verdict.doubt == "clump" for verdict in pairs]) >= 0.5
    assert np.mean([judge.judge([view]).doubt is None for view in views]) >= 0.8


def test_nothing_passes_until_the_rate_is_supported(run, tmp_path):
    result = export(run, tmp_path / "model.onnx", "--float", "--miss-rate", "0.02", "--progress")
    assert '{"stage": "Done", "done": 1}' in result.stderr and "Not ready to sort with" in result.stdout
    assert "NOTHING WILL PASS" in result.stderr and "--miss-rate 0." in result.stderr
    verdicts = catchsort_json("classify", tmp_path / "model.onnx", run / "held-back.csv")
    assert {verdict["lane"] for verdict in verdicts} == {"check", "reject"}


def test_a_model_that_lost_accuracy_is_refused_and_the_old_file_kept(run, tmp_path, monkeypatch):
    round_weights = quantizer.round_weights

    def ruined(layer, inputs):
        rounded = round_weights(layer, inputs)
        return replace(rounded, levels=-rounded.levels)

    monkeypatch.setattr(quantizer, "round_weights", ruined)
    (out := tmp_path / "model.onnx").write_text("the old model")
    result = export(run, out)
    assert result.exit_code == 1 and "INT8 loses accuracy" in result.stderr
    assert out.read_text() == "the old model"


def test_tensorrt_gets_uint8_only_as_the_input(run):
    graph = onnx.load(RunFolder(run).float_model).graph
    assert [node.op_type for node in graph.node if "input" in node.input] == ["Cast"]


def test_a_folder_that_is_no_run_is_one_line(tmp_path):
    result = export(tmp_path, tmp_path / "model.onnx")
    assert result.exit_code == 1 and "not a finished run" in result.stderr


def test_copies_count_as_one_animal_towards_the_miss_rate(tmp_path):
    for photo in photo_set(tmp_path / "source", animals=24, photos=1).glob("*.png"):
        folder = tmp_path / "copied" / ("healthy", "sick")[int(photo.stem.split("-")[0]) % 2]
        folder.mkdir(parents=True, exist_ok=True)
        for copy in range(8):
            (folder / f"{copy}-{photo.name}").write_bytes(photo.read_bytes())
    catchsort(
        "train", tmp_path / "copied", "--out", tmp_path / "run", "--model", "texture-nb", "--no-augment"
    )
    figures = json.loads(export(tmp_path / "run", tmp_path / "model.onnx", "--json").stdout)
    assert figures["shortfall"] == {"asked": 0.05, "sick": 4}
