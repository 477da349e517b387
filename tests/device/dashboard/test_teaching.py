import dataclasses
import sys
import threading

import pytest

from catchsort.core.errors import CatchsortError
from catchsort.dashboard.labelling.dataset import Example
from catchsort.dashboard.teaching.comparison import compare, hold_back
from catchsort.dashboard.teaching.process import Cancelled, Runner
from tests.support.mosquitto import wait_for

IN_USE = "0123456789ab", None


def examples(count, label, **changes):
    first = Example(
        0, "", "deck-1", "haul", {"health": label}, "random", (), {"health": label}, True, None, IN_USE
    )
    return [dataclasses.replace(first, photo=photo, **changes) for photo in range(count)]


def said(count, health, reason=None, **more):
    return [{"health": health, "health_p": 0.5, "reason": reason, **more}] * count


def test_only_random_animals_that_the_model_in_use_judged_are_held_back():
    unfit = [
        *examples(100, "sick", chosen="doubtful"),
        *examples(100, "sick", chosen="lot"),
        *examples(50, "sick", models=("an earlier one", None)),
        *examples(50, "sick", doubt="clump"),
    ]
    assert hold_back([*unfit, *examples(9, "sick")], IN_USE) == []
    fit = [*examples(15, "sick"), *examples(100, "healthy")]
    held = hold_back([*unfit, *fit], IN_USE)
    assert all(example in fit for example in held)
    assert [example.labels["health"] for example in held] == ["sick"] * 15 + ["healthy"] * 20


@pytest.mark.parametrize(("mended", "clear"), [(0, False), (5, False), (6, True)])
def test_a_difference_counts_only_beyond_chance(mended, clear):
    held = [*examples(mended, "sick", verdicts={"health": "healthy"}), *examples(20, "healthy")]
    health = compare(held, said(mended, "sick") + said(20, "healthy"), ["health"])["health"]
    assert (health.better, health.worse, health.clear, health.animals) == (mended, 0, clear, mended + 20)


def test_an_unsure_call_is_neither_right_nor_wrong_and_a_lots_label_proves_nothing():
    labels = {"health": "sick", "sex": "male", "disease": "black gill"}
    held = examples(1, "sick", labels=labels, by_lot=("sex",), sure=False)
    lines = said(1, "healthy", "doubtful", sex="male", sex_p=0.1, disease="white spot", disease_p=0.9)
    counts = {task: (each.current, each.new) for task, each in compare(held, lines, ["health"]).items()}
    assert counts == {
        "health": ({"sick": {"unsure": 1}}, {"sick": {"unsure": 1}}),
        "disease": (None, {"black gill": {"wrong": 1}}),
    }


def test_a_commands_refusal_reaches_the_operator_as_one_line(tmp_path):
    with pytest.raises(CatchsortError, match=r"^\S+none\.onnx: cannot read the model"):
        Runner().run("classify", tmp_path / "none.onnx", tmp_path)


def test_cancelling_ends_the_command_and_its_workers(monkeypatch):
    # The worker holds the command's stderr open, so `run` returns only once both are gone.
    script = """import subprocess, sys
print('{"stage": "Learning", "done": 0.5}', file=sys.stderr, flush=True)
subprocess.run([sys.executable, "-c", "import time; time.sleep(600)"])"""
    monkeypatch.setattr("catchsort.dashboard.teaching.process.COMMAND", (sys.executable, "-c", script))
    runner, seen = Runner(), []
    threading.Thread(target=lambda: wait_for(lambda: seen) and runner.cancel()).start()
    for _ in range(2):
        with pytest.raises(Cancelled):
            runner.run("train", progress=seen.append)
    assert [(progress.stage, progress.done) for progress in seen] == [("Learning", 0.5)]
