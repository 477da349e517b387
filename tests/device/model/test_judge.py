import cv2
import numpy as np
import pytest

from catchsort.core.errors import ModelError
from catchsort.core.types import View
from catchsort.model import DEMO_MODEL
from catchsort.model.calls import decide
from catchsort.model.judge import Judge
from catchsort.model.spec import TaskSpec
from catchsort.simulator.drawn.crayfish import draw_crayfish
from tests.support.animals import BLUE, GREEN, RED, animal
from tests.support.models import colour_model


@pytest.mark.parametrize(
    ("low", "views", "label", "reason"),
    [
        (0.1, [0.05], "healthy", None),
        (0.1, [0.1], "healthy", "doubtful"),
        (0.1, [0.55], "sick", "doubtful"),
        (0.1, [0.9], "sick", None),
        (0.1, [0.001, 0.001, 0.7], "healthy", "doubtful"),
        (0, [1e-9], "healthy", "no supported miss rate"),
        (0, [0.9], "sick", None),
    ],
)
def test_only_a_clear_case_is_sure(low, views, label, reason):
    call = decide(TaskSpec(labels=("healthy", "sick"), low=low, high=0.6), np.array(views))
    assert (call.label, call.reason) == (label, reason)


def test_without_a_model_or_a_view_nothing_passes(tmp_path):
    for verdict in (Judge([]).judge([animal()]), Judge.load([colour_model(tmp_path / "m.onnx")]).judge([])):
        assert (
            verdict["health"].label,
            verdict["health"].probability,
            verdict["sex"].label,
            verdict.lane,
        ) == (
            "unknown",
            None,
            "unknown",
            "check",
        )


def test_a_task_that_was_not_learnt_is_unknown(tmp_path):
    verdict = Judge.load([colour_model(tmp_path / "m.onnx", tasks=("sex",))]).judge([animal(BLUE)])
    assert (verdict["health"].label, verdict["health"].model, verdict["sex"].label, verdict.lane) == (
        "unknown",
        None,
        "female",
        "check",
    )


@pytest.mark.parametrize("order", [1, -1])
def test_two_models_share_the_tasks_in_either_order(order, tmp_path):
    paths = [
        colour_model(tmp_path / "both.onnx"),
        colour_model(tmp_path / "sex.onnx", tasks=("sex",), demo=True),
    ]
    judge = Judge.load(paths[::order])
    verdict = judge.judge([animal(RED)])
    assert [judge.tasks[task].path for task in ("health", "sex")] == paths
    assert (verdict.lane, verdict["sex"].label, verdict.demo) == ("reject", "male", True)


def test_two_models_for_one_task_are_refused(tmp_path):
    path = colour_model(tmp_path / "m.onnx", tasks=("health",))
    with pytest.raises(ModelError, match="one for health and one for sex"):
        Judge.load([path, path])


def test_a_further_task_names_its_class_only_when_sure(tmp_path):
    judge = Judge.load([colour_model(tmp_path / "m.onnx", tasks=("health", "colour"))])
    sure, unsure = (judge.judge([animal(colour)]).fields() for colour in (BLUE, (200, 200, 20)))
    assert (sure["colour"], sure["lane"], unsure["colour"]) == ("blue", "pass", "unknown")
    assert sure["colour_p"] > 0.8 > unsure["colour_p"] > 0.4


def test_three_models_share_three_tasks(tmp_path):
    paths = {
        task: colour_model(tmp_path / f"{task}.onnx", tasks=(task,)) for task in ("colour", "sex", "health")
    }
    verdict = Judge.load(list(paths.values())).judge([animal(RED)])
    assert [verdict[task].label for task in paths] == ["red", "male", "sick"]


def test_a_view_of_several_animals_never_passes(tmp_path):
    judge = Judge.load([colour_model(tmp_path / "m.onnx", guard_limits={"clump": 0.5})])
    several, one = (judge.judge([animal(colour)]) for colour in ((235, 245, 235), GREEN))
    assert (several["health"].label, several.doubt, several.lane, several.reason) == (
        "healthy",
        "clump",
        "check",
        "clump",
    )
    assert (one.doubt, one.lane) == (None, "pass")


@pytest.fixture(scope="module")
def demo():
    return Judge.load([DEMO_MODEL])


def crayfish(seed=77, sick=False, female=False, length=170):
    return draw_crayfish(np.random.default_rng(seed), sick=sick, female=female, length=length)


def test_the_demo_model_knows_drawn_crayfish(demo):
    right = []
    for seed in range(1000, 1060):
        sick, female = seed % 2, seed // 2 % 2
        verdict = demo.judge([crayfish(seed, sick, female)])
        right.append(
            (verdict.lane, verdict["sex"].label) == (("pass", "reject")[sick], ("male", "female")[female])
        )
    assert np.mean(right) >= 0.9


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda view: animal(GREEN), "foreign"),
        (lambda view: crayfish(length=25), "too small"),
        (lambda view: View(cv2.GaussianBlur(view.image, (0, 0), 6), view.mask), "blurred"),
        (lambda view: View(cv2.add(view.image, np.full_like(view.image, 220)), view.mask), "blown out"),
    ],
)
def test_what_cannot_be_judged_is_unknown_with_its_reason(spoil, reason, demo):
    verdict = demo.judge([spoil(crayfish())])
    assert (verdict["health"].label, verdict["sex"].label, verdict.lane) == ("unknown", "unknown", "check")
    assert (verdict.reason, verdict.foreign) == (reason, True)


def test_one_poor_view_does_not_spoil_a_good_one(demo):
    assert demo.judge([crayfish(length=25), crayfish(sick=True)]).lane == "reject"
