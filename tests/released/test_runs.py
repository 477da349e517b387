"""Runs that the release trained can still be exported."""

import json

import pytest
from click.testing import CliRunner

from catchsort.cli import main
from tests.support.released import RELEASED, released_json


@pytest.mark.parametrize(("run", "task"), [("photos", "health"), ("table", "sex")])
def test_a_run_exports_with_the_scores_that_it_had(run, task, tmp_path):
    words = [
        "export",
        RELEASED / "runs" / run,
        "--out",
        tmp_path / "model.onnx",
        "--miss-rate",
        0.25,
        "--json",
    ]
    result = CliRunner().invoke(main, list(map(str, words)))
    assert result.exit_code == 0, result.output
    now, then = json.loads(result.stdout), released_json(f"runs/{run}.json")
    assert {name: now["scores"][task][name] for name in then["scores"][task]} == pytest.approx(
        then["scores"][task]
    )
    assert now["lanes"] == then["lanes"]
