"""Every recipe, from a data set to a verdict. Networks start from scratch, so nothing is downloaded."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from catchsort.core.types import View
from catchsort.data.datasets import read_datasets
from catchsort.data.tables import read_table
from catchsort.model.judge import Judge
from catchsort.model.prediction import from_log_odds, log_odds
from catchsort.model.runtime import Model
from catchsort.model.spec import InputSpec
from catchsort_export.exporter import ExportOptions, export_run
from catchsort_export.run_folder import RunFolder
from catchsort_train.network.learner import NetworkLearner
from catchsort_train.papers.extractors import Pooled
from catchsort_train.papers.features import FEATURE_RECIPES
from catchsort_train.papers.networks import NETWORKS
from catchsort_train.recipes import RECIPES, TABLE_RECIPES
from tests.support.datasets import catchsort, catchsort_json, measurement_table, photo_set

SMALL = InputSpec(width=64, height=64)
QUICK = ("--epochs", 1, "--from-scratch", "--no-search")


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return photo_set(tmp_path_factory.mktemp("photos"))


@pytest.fixture(scope="module")
def few_photos(tmp_path_factory):
    return photo_set(tmp_path_factory.mktemp("few"), animals=8, photos=1)


def export(run, *, quantize, views=32):
    path = run / "model.onnx"
    path.write_bytes(export_run(RunFolder(run), ExportOptions(quantize=quantize, views=views))[0])
    return path


def uncalibrated(model, verdicts, task):
    temperature = Model(model).spec.tasks[task].temperature
    return from_log_odds(temperature * log_odds([verdict[f"{task}_p"] for verdict in verdicts]))


def assert_classify_matches_training(run, model, tolerance):
    verdicts = catchsort_json("classify", model, run / "held-back.csv")
    predictions = read_table(run / "predictions.csv", ["file"])
    assert [verdict["file"] for verdict in verdicts] == predictions.texts("file")
    for task in ("health", "sex"):
        expected = predictions.numbers(f"{task}_p")
        np.testing.assert_allclose(uncalibrated(model, verdicts, task), expected, atol=tolerance)
    assert Judge.load([model]).judge([View(np.zeros((50, 90, 3), np.uint8))]).lane == "check"


@pytest.mark.parametrize("name", NETWORKS)
def test_network(name, few_photos, tmp_path, monkeypatch):
    if name != "maxvit":  # its attention windows fix the size
        monkeypatch.setitem(RECIPES, name, replace(NETWORKS[name], input=SMALL))
    sources, train = [], NetworkLearner.train

    def keep_source(*arguments):
        sources.append(train(*arguments))
        # One step leaves every answer near a half, which any graph would match.
        torch.nn.init.normal_(sources[0].heads.weight, std=1 if name == "alexnet" else 0.02)
        return sources[0]

    monkeypatch.setattr(NetworkLearner, "train", keep_source)
    catchsort("train", few_photos, "--model", name, "--out", tmp_path, *QUICK)
    model = export(tmp_path, quantize=False)
    assert_classify_matches_training(tmp_path, model, 0.01)
    loaded = Model(RunFolder(tmp_path).float_model)
    rows = RunFolder(tmp_path).load_cases("held-back").rows(loaded.spec.input)[:2]
    with torch.no_grad():
        expected = sources[0](torch.from_numpy(rows)).sigmoid().numpy()
    found = np.stack(list(loaded.predict(rows).probability.values()), axis=1)
    np.testing.assert_allclose(found, expected, atol=1e-4)
    assert np.abs(expected - 0.5).max() > 1e-3


@pytest.mark.parametrize("name", FEATURE_RECIPES)
def test_features_and_head(name, photos, tmp_path, monkeypatch):
    recipe = RECIPES[name]
    if isinstance(recipe.extractor, Pooled):
        small = Pooled(replace(recipe.extractor.network, input=SMALL), input=SMALL)
        monkeypatch.setitem(RECIPES, name, replace(recipe, extractor=small))
    augment = "--augment" if name in ("ae-kan", "texture-svm") else "--no-augment"
    (result,) = catchsort_json("train", photos, "--model", name, "--out", tmp_path, augment, *QUICK)
    assert result["health"]["photo"]["accuracy"] > 0.6
    # Choosing a ResNet's layers takes a minute; the report's trial export has run its INT8 graph.
    model = export(tmp_path, quantize=name != "resnet50-rf", views=800 if "ae-" in name else 32)
    if not name.endswith("ae-rf"):  # a forest is INT8 or float, as it measures
        assert Model(model).spec.precision == ("int8" if "ae-" in name else "float")
    assert_classify_matches_training(tmp_path, model, 0.1)
    (scores,) = catchsort_json("evaluate", model, tmp_path / "held-back.csv")
    assert scores["health"]["photo"]["accuracy"] == result["health"]["photo"]["accuracy"]


@pytest.mark.parametrize(("name", "width"), [("ae-nb", 12_800), ("stacked-ae-nb", 18_432)])
def test_autoencoders_have_the_papers_widths(name, width, photos, tmp_path):
    catchsort("train", photos, "--model", name, "--out", tmp_path, "--epochs", 1)
    (cache,) = tmp_path.glob("cache/features-*.npz")
    assert np.load(cache)["features"].shape[1] == width


@pytest.mark.parametrize("name", TABLE_RECIPES)
def test_table(name, tmp_path):
    table, run = measurement_table(tmp_path / "crabs.csv"), tmp_path / "run"
    (result,) = catchsort_json(
        "train", table, "--label", "sex", "--model", name, "--out", run, "--no-search", "--fold", 0
    )
    assert result["sex"]["row"]["accuracy"] > 0.9
    catchsort("export", run, "--out", run / "model.onnx")
    verdicts = {verdict["line"]: verdict for verdict in catchsort_json("classify", run / "model.onnx", table)}
    assert list(verdicts) == list(range(2, 82))
    predictions = read_table(run / "predictions.csv", ["file"])
    held_back = len(read_table(run / "held-back.csv", ["sex"]).rows)
    found = uncalibrated(run / "model.onnx", [verdicts[line] for line in predictions.numbers("line")], "sex")
    np.testing.assert_allclose(found[:held_back], predictions.numbers("sex_p")[:held_back], atol=0.01)
    (scores,) = catchsort_json("evaluate", run / "model.onnx", run / "held-back.csv")
    assert scores["sex"]["row"]["accuracy"] > 0.85


def test_a_station_pairs_two_recipes(photos, tmp_path):
    models = []
    for name, task in (("texture-nb", "health"), ("ae-nb", "sex")):
        samples = read_datasets([photos])
        rows = [f"{sample.path},{sample.animal},{sample.labels[task]}" for sample in samples]
        (tmp_path / f"{task}.csv").write_text("\n".join([f"file,animal,{task}", *rows]))
        names = ("healthy", "sick") if task == "health" else ("male", "female")
        mapping = ("--map", f"0={names[0]}", "--map", f"1={names[1]}")
        run = tmp_path / name
        catchsort(
            "train", tmp_path / f"{task}.csv", "--model", name, "--out", run, "--no-augment", *QUICK, *mapping
        )
        models.append(export(run, quantize=False))
    verdict = Judge.load(models).judge([RunFolder(run).load_cases("held-back").items[0]])
    assert (verdict["health"].model, verdict["sex"].model) == tuple(Model(path).id for path in models)
    assert None not in (verdict["health"].probability, verdict["sex"].probability)
