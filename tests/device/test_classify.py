import json
import subprocess
import sys

import cv2
import onnx
import pytest
from click.testing import CliRunner

from catchsort.cli import main
from catchsort.core.errors import PhotoError
from catchsort.model.classifier import Classifier
from catchsort.model.runtime import Model
from catchsort.model.spec import TaskSpec
from catchsort_export.stamp import stamp
from tests.support.animals import GREEN, RED, animal
from tests.support.models import colour_model


def run(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


@pytest.fixture
def model(tmp_path):
    return colour_model(tmp_path / "model.onnx")


@pytest.fixture
def photos(tmp_path):
    for name, colour in {"healthy/a.JPG": GREEN, "healthy/b.png": RED, "sick/a.JPG": RED}.items():
        (path := tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(path), animal(colour).image)
    (tmp_path / "photos/sick/._a.JPG").write_bytes(b"\0\5\x16\7")
    return tmp_path / "photos"


def test_a_cut_photo_is_named_and_the_others_go_on(model, photos):
    (cut := photos / "healthy/a2.jpg").write_bytes((photos / "sick/a.JPG").read_bytes()[:3000])
    result = run("classify", model, photos, "--json")
    assert result.exit_code == 1 and str(cut) in result.stderr
    assert [json.loads(line)["lane"] for line in result.stdout.splitlines()] == ["pass", "reject", "reject"]


def test_explain_draws_a_picture_for_each_photo_of_one_name(model, photos, tmp_path):
    result = run("classify", model, photos, "--explain", "--out", tmp_path / "why", "--json")
    pictures = [cv2.imread(json.loads(line)["explanation"]) for line in result.stdout.splitlines()]
    assert len(list((tmp_path / "why").iterdir())) == 3
    outlined = [bool((picture.min(axis=2) > 200).any()) for picture in pictures]
    assert outlined == [False, True, True]


def test_evaluate_scores_what_classify_says(model, photos):
    result = json.loads(run("evaluate", model, photos, "--json").stdout)
    assert result["health"]["photo"]["balanced_accuracy"] == 0.75
    assert result["lanes"]["healthy"] == {"pass": 1, "check": 0, "reject": 1}


def test_the_api_takes_a_path_or_an_array(model, photos):
    classifier, path = Classifier(str(model)), photos / "healthy/b.png"
    verdicts = [classifier.classify(photo) for photo in (path, str(path), cv2.imread(str(path)))]
    assert [(verdict.lane, verdict["health"]) for verdict in verdicts] == [
        ("reject", verdicts[0]["health"])
    ] * 3
    with pytest.raises(PhotoError, match="must be uint8"):
        classifier.classify(cv2.imread(str(path)) / 255)


def test_evaluate_names_the_disease_that_the_average_hides(tmp_path):
    spec = TaskSpec(labels=("healthy", "sick"), low=0.2, high=0.8, miss_rate=0.2)
    model = colour_model(tmp_path / "model.onnx", tasks=("health",))
    model.write_bytes(
        stamp(onnx.load(model), Model(model).spec.model_copy(update={"tasks": {"health": spec}}))
    )
    rows = ["file,health,disease"]
    for index, (colour, disease) in enumerate([(RED, "red spot")] * 10 + [(GREEN, "hidden")] * 2):
        cv2.imwrite(str(tmp_path / f"{index}.png"), animal(colour).image)
        rows.append(f"{index}.png,sick,{disease}")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    printed = run("evaluate", model, tmp_path).stdout
    assert "Of 100 sick animals, 17 pass" in printed
    assert (
        'does not hold for disease "hidden": 2 of 2 passed' in printed and 'for disease "red' not in printed
    )


def test_a_host_command_on_a_station_names_the_extra(tmp_path):
    script = "import sys; sys.modules['onnx'] = None; from catchsort.cli import main; main()"
    command = [sys.executable, "-c", script, "export", tmp_path, "--out", tmp_path / "model.onnx"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1 and "'.[train]'" in result.stderr and result.stderr.count("\n") == 1
