"""Honest splits, the papers' protocol, tables, and `compare`."""

import json
import logging
import re
from dataclasses import replace

import numpy as np
import pytest

from catchsort import __version__
from catchsort.core.errors import SettingsError
from catchsort.data.datasets import read_datasets
from catchsort.data.tables import read_table, write_table
from catchsort.model.runtime import Model
from catchsort.model.spec import InputSpec
from catchsort_export.run_folder import RunFolder
from catchsort_train import train
from catchsort_train.data.divisions import as_published, by_animal, by_column
from catchsort_train.options import FitOptions
from catchsort_train.papers.published import published_options, published_recipe
from catchsort_train.papers.tables import prepare_table
from catchsort_train.recipes import RECIPES
from catchsort_train.study import Study
from tests.support.datasets import catchsort, catchsort_json, measurement_table, photo_set


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return photo_set(tmp_path_factory.mktemp("photos"), animals=20)


@pytest.fixture
def table(tmp_path):
    return measurement_table(tmp_path / "crabs.csv")


def report(folder):
    return json.loads((folder / "report.json").read_text())


def test_folds_hold_each_animal_back_once(photos):
    data, _ = Study([photos]).prepare("ae-nb")
    splits = by_animal(data, seed=3).splits
    assert sorted(np.concatenate([split.held_back for split in splits])) == list(range(40))
    for split in [*splits, *by_column(data, "Lake", seed=3).splits]:
        parts = [{data.samples[index].animal for index in part} for part in vars(split).values()]
        assert sum(map(len, parts)) == len(set.union(*parts))


def test_any_column_can_be_left_out(photos, tmp_path):
    catchsort(
        "train", photos, "--model", "ae-nb", "--epochs", 1, "--out", tmp_path, "--leave-out", "lake=lake b"
    )
    in_lake = [sample for sample in read_datasets([photos]) if sample.columns["lake"] == "Lake B"]
    assert read_datasets([tmp_path / "held-back.csv"]) == in_lake
    assert "lake Lake B" in report(tmp_path)["split"]


def test_the_papers_protocol_is_shown_beside_the_honest_score(photos, tmp_path):
    arguments = ("train", photos, "--model", "ae-nb", "--epochs", 1, "--protocol", "paper", "--out", tmp_path)
    (result,) = catchsort_json(*arguments)
    assert result["health"]["paper's split"]["positives"] == 6
    own = report(tmp_path)["tasks"]["health"]["recipes"]["ae-nb"]
    assert (np.sum(own["as_published"]["confusion"]), np.sum(own["levels"]["photo"]["confusion"])) == (12, 8)
    assert Model(tmp_path / "float.onnx").spec.input.framing == "whole"
    data, _ = Study([photos]).prepare("ae-nb")
    (split,) = as_published(data, seed=0)
    assert (len(split.fit), len(split.thresholds)) == (28, 0)
    assert set(data.groups[split.fit]) & set(data.groups[split.held_back])


def test_the_papers_settings():
    options = published_options("resnet50-rf", FitOptions(epochs=3))
    assert options == FitOptions(
        epochs=3, batch_size=4, stop_at_loss=0.01, balance=False, augment=False, thorough=True
    )
    assert published_options("texture-svm", FitOptions()) == FitOptions(balance=False, thorough=True)
    network = published_recipe(RECIPES["resnet50-rf"]).extractor.network
    assert (network.input.framing, network.frozen_through, network.optimizer) == ("whole", None, "sgd")


def test_ids_are_no_features_and_an_animals_rows_stay_together(tmp_path):
    table = measurement_table(tmp_path / "noise.csv", animals=120, effect=0)
    (result,) = catchsort_json("train", table, "--label", "sex", "--model", "table-knn", "--out", tmp_path)
    assert Model(tmp_path / "float.onnx").spec.input.features == ("length", "width", "mass (g)")
    assert result["sex"]["row"]["accuracy"] < 0.62


@pytest.mark.parametrize(
    ("name", "values", "taken"),
    [
        ("entry", range(7, 19), False),
        ("ticket", [5, 11, 3, 0, 9, 1, 7, 2, 10, 4, 8, 6], False),
        ("SampleNo", [90, 4, 4, 71, 12, 55, 3, 18, 200, 6, 41, 9], False),
        ("is female", [0, 1] * 6, False),
        ("resid.width", np.linspace(1, -1, 12), False),
        ("number of spots", [0, 3, 3, 1, 0, 7, 2, 0, 1, 4, 0, 2], True),
        ("condition index", np.linspace(1.9, 1.1, 12), True),
    ],
)
def test_which_columns_are_measurements(tmp_path, name, values, taken):
    write_table(
        tmp_path / "t.csv", ["sex", "mass", name], zip("MF" * 6, np.linspace(9, 5, 12), values, strict=True)
    )
    assert (name in prepare_table([tmp_path / "t.csv"], "table-nb", label="sex").input.features) == taken


def test_rows_without_a_label_are_counted(tmp_path, caplog):
    (tmp_path / "t.csv").write_text("sex;mass\nM;1,5\nmale;2,5\nNA;3\n;4\nFemale;5\nf;\n")
    assert len(prepare_table([tmp_path / "t.csv"], "table-nb", label="sex").samples) == 3
    assert "2 rows have no label" in caplog.text
    assert "1 rows have no measurement" in caplog.text


def test_a_table_model_refuses_rows_that_it_cannot_know(table, tmp_path):
    catchsort("train", table, "--label", "sex", "--model", "table-nb", "--impute", "knn", "--out", tmp_path)
    catchsort("export", tmp_path, "--out", tmp_path / "model.onnx")
    new = tmp_path / "new.csv"
    new.write_text("note;Mass (g);Width;Length\nusual;40;58,5;41\ngap;;40;41\nin cm;4;5,8;4,1\nempty;;;\n")
    verdicts = catchsort_json("classify", tmp_path / "model.onnx", new)
    assert [verdict["sex"] for verdict in verdicts] == ["female", "male", "unknown", "unknown"]
    new.write_text("length,width\n40,40\n")
    assert "no column 'mass (g)'" in catchsort("classify", tmp_path / "model.onnx", new, status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "needs --label"),
        (["--label", "gender"], "no column 'gender'"),
        (["--label", "season"], "'2025', '2026', which cannot be mapped"),
        (["--label", "sex", "--model", "fast"], "learns from photos"),
        (["--model", "table-kan"], "name its --label"),
        (["--label", "sex", "--model", "table-kann"], "no recipe is called"),
        (["--label", "sex", "--features", "length,Sex"], "cannot be a feature"),
        (["--label", "sex", "--kernel", "linear"], "no meaning for table-kan"),
        (["--label", "sex", "--leave-out", "lake"], "no column 'lake'"),
        (["--label", "sex", "--task", "season"], "learns only health and sex"),
        (["--label", "sex", "--model", "table-kan+sgd"], "no such form"),
        (["--model", "fast+slow"], "+slow means nothing"),
        (["--task", "Lane"], "events use that name"),
        (["--label", "sex", "--map", "F=male"], "needs both male and female"),
    ],
)
def test_mistakes_get_one_line(table, tmp_path, arguments, message):
    assert (
        message
        in catchsort("train", table, "--out", tmp_path / "run", *arguments, status=1).stderr.splitlines()[-1]
    )


def test_a_finished_run_is_not_replaced_unasked(table, tmp_path):
    arguments = ("train", table, "--label", "sex", "--model", "table-nb", "--out", tmp_path)
    assert catchsort(*arguments).stdout == catchsort(*arguments).stdout
    assert "--overwrite" in catchsort(*arguments, "--seed", 1, status=1).stderr
    catchsort(*arguments, "--seed", 1, "--overwrite")


def test_compare_shares_features_resumes_and_goes_on_without_weights(photos, tmp_path, caplog, monkeypatch):
    def offline(*arguments, **options):
        raise OSError("no network")

    monkeypatch.setattr("torchvision.models.alexnet", offline)
    caplog.set_level(logging.INFO, "catchsort_train")
    arguments = ("compare", photos, "--out", tmp_path, "--folds", 2, "--epochs", 1, "--no-search")
    (first,) = catchsort_json(*arguments, "--model", "ae-nb,alexnet,ae-kn*", status=1)
    assert caplog.text.count("Autoencoder epoch") == 2
    assert "pretrained weights" in first["unscored"]["alexnet"]
    health = first["tasks"]["health"]
    assert (set(health["recipes"]), len(health["tests"])) == ({"ae-nb", "ae-knn"}, 1)
    assert health["recommendation"].startswith(f"Deploy {health['recommended']}")
    assert np.sum(health["recipes"]["ae-nb"]["levels"]["animal"]["confusion"]) == 8
    caplog.clear()
    (second,) = catchsort_json(*arguments, "--model", "ae-nb", "--model", "ae-knn")
    assert "Learning from" not in caplog.text
    assert second["tasks"] == first["tasks"]
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {"data:"}
    assert len(read_table(tmp_path / "ae-nb" / "predictions.csv", ["file"]).rows) == 16


def test_compare_recommends_nothing_that_may_be_chance(tmp_path):
    table = measurement_table(tmp_path / "noise.csv", animals=120, effect=0)
    (result,) = catchsort_json("compare", table, "--label", "sex", "--model", "*-nb,*-knn", "--out", tmp_path)
    assert result["tasks"]["sex"]["recommended"] is None


def test_abalone_sexes_cannot_be_told_apart(shared_data, tmp_path):
    arguments = ("--label", 1, "--map", "I=unknown", "--model", "table-nb", "--out", tmp_path)
    (result,) = catchsort_json("train", shared_data / "tables" / "abalone.csv", *arguments)
    assert result["sex"]["row"]["positives"] == 1307
    assert result["sex"]["row"]["accuracy"] < 0.6


def test_a_table_is_fitted_on_all_rows_and_scored_out_of_fold(table, tmp_path):
    stages = []
    trained = train(
        table, tmp_path, label="sex", model="table-knn", seed=3, progress=lambda *told: stages.append(told)
    )
    done = [share for _, share in stages]
    assert done == sorted(done) and stages[-1] == ("Done", 1)
    assert trained.scores["sex"]["row"]["positives"] == 40 and trained.summary[0].startswith("Of 100 animals")
    run = RunFolder(tmp_path).load()
    assert (len(run.fitted), len(run.held_back), run.out_of_fold.plain.sum()) == (80, 0, 80)
    written = report(tmp_path)
    assert (written["seed"], written["version"]) == (3, __version__)
    assert written["options"]["table-knn"]["label"] == "sex"
    train(table, tmp_path, label="sex", model="table-knn", fold=1, overwrite=True)
    run = RunFolder(tmp_path).load()
    assert len(run.held_back) == 16 and set(run.held_back.animals).isdisjoint(run.out_of_fold.animals)


def test_a_wrong_label_heads_the_suspects(table, tmp_path):
    table.write_text(table.read_text().replace(",C2,M,", ",C2,F,"))
    train(table, tmp_path, label="sex", model="table-nb")
    suspects = read_table(tmp_path / "suspects.csv", ["file"])
    assert sorted(suspects.texts("line")[:2]) == ["6", "7"] and suspects.texts("suggested")[0] == "male"


def test_a_misspelt_option_of_the_api_is_named(table, tmp_path):
    with pytest.raises(SettingsError, match="epochs"):
        train(table, tmp_path, label="sex", epoch=3)


def test_one_comparison_holds_both_optimizers(photos, tmp_path, monkeypatch):
    small = replace(
        RECIPES["fast"], input=InputSpec(width=32, height=32), cross_fitted=False, guarded=False, groups=3
    )
    monkeypatch.setitem(RECIPES, "fast", small)
    names = "fast+scratch+sgd", "fast+scratch+adamw"
    (result,) = catchsort_json(
        "compare", photos, "--model", ",".join(names), "--folds", 1, "--epochs", 1, "--out", tmp_path
    )
    assert [result["options"][name]["optimizer"] for name in names] == ["sgd", "adamw"]
    assert len({(tmp_path / name / "predictions.csv").read_text() for name in names}) == 2


def test_a_run_resumes_in_whatever_order_the_labels_were_read(photos):
    data, _ = Study([photos]).prepare("ae-nb")
    turned = [replace(sample, labels=dict(reversed(sample.labels.items()))) for sample in data.samples]
    assert replace(data, samples=turned).digest == data.digest
