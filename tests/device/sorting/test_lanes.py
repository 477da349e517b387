from dataclasses import replace

import pytest

from catchsort.core.animal import Measurements
from catchsort.core.reasons import Reason
from catchsort.core.verdict import Call, Verdict
from catchsort.model.spec import TaskSpec
from catchsort.settings import LaneSettings
from catchsort.sorting.lanes import Choice, choose_lane, unmet_rules

RULES = [
    {"lane": "small", "max_length_mm": 80},
    {"lane": "brood", "sex": "female", "min_length_mm": 100},
]
BY_SEX = LaneSettings(without_health=True, rules=[{"lane": "females", "sex": "female"}])


def healthy(sex="male", reason=None, **further):
    calls = {task: Call(label) for task, label in {"sex": sex, **further}.items()}
    return Verdict({"health": Call("healthy", reason=reason and Reason(reason)), **calls})


def sick(sex="unknown", disease="unknown"):
    return Verdict({"health": Call("sick"), "sex": Call(sex), "disease": Call(disease)})


def sexed(sex):
    return Verdict({"sex": Call(sex)})


@pytest.mark.parametrize(
    ("verdict", "doubt", "length", "expected"),
    [
        (healthy(), None, 90, Choice("pass")),
        (healthy("unknown"), None, 79.9, Choice("small")),
        (healthy("female"), None, 100, Choice("brood")),
        (healthy("unknown"), None, 80, Choice("pass")),
        (healthy("unknown"), None, 120, Choice("check", "sex unknown")),
        (healthy(), None, None, Choice("check", "length unknown")),
        (sick("female"), None, 120, Choice("reject")),
        (sick(), None, None, Choice("reject")),
        (healthy("female", "doubtful"), None, 120, Choice("check", "doubtful")),
        (healthy("female"), "clump", 120, Choice("check", "clump")),
        (sexed("female"), None, 120, Choice("check", "no health model")),
    ],
)
def test_health_outranks_the_rules(verdict, doubt, length, expected):
    assert (
        choose_lane(replace(verdict, doubt=doubt), Measurements(length), LaneSettings(rules=RULES))
        == expected
    )


@pytest.mark.parametrize(
    ("verdict", "expected"),
    [
        (sexed("female"), Choice("females")),
        (sexed("male"), Choice("check", "no rule fits")),
        (Verdict(), Choice("check", "sex unknown")),
        (Verdict(foreign=True), Choice("check", "foreign")),
        (Verdict({"health": Call(reason=Reason.MODEL_FAILED)}), Choice("check", "the model failed")),
        (sick("female"), Choice("reject")),
    ],
)
def test_sorting_by_sex_alone_waives_only_a_missing_health_model(verdict, expected):
    assert choose_lane(verdict, Measurements(), BY_SEX) == expected


BY_CLASS = LaneSettings(
    rules=[
        {"lane": "berried", "eggs": ["Berried", "spent"], "max_width_mm": 50},
        {"lane": "heavy", "min_weight_g": 30},
    ]
)


@pytest.mark.parametrize(
    ("eggs", "size", "expected"),
    [
        ("berried", Measurements(width_mm=49), Choice("berried")),
        ("none", Measurements(weight_g=30), Choice("heavy")),
        ("unknown", Measurements(width_mm=50, weight_g=29), Choice("pass")),
        ("unknown", Measurements(width_mm=49), Choice("check", "class unknown")),
        ("spent", Measurements(), Choice("check", "width unknown")),
        ("none", Measurements(), Choice("check", "weight unknown")),
    ],
)
def test_rules_take_any_task_and_measurement(eggs, size, expected):
    assert choose_lane(healthy(eggs=eggs), size, BY_CLASS) == expected


def test_a_class_that_no_model_gives_is_named():
    assert unmet_rules(BY_CLASS, {"eggs": TaskSpec(labels=("Berried", "spent", "none"))}) == []
    assert unmet_rules(BY_CLASS, {"eggs": TaskSpec(labels=("beried", "spent"))}) == [
        "a lane rule asks for eggs 'berried', which no model gives: did you mean 'beried'?"
    ]


BY_DISEASE = LaneSettings(
    rules=[{"lane": "quarantine", "health": "sick", "disease": "White spot"}, {"lane": "market"}]
)


@pytest.mark.parametrize(
    ("verdict", "expected"),
    [
        (sick(disease="white spot"), Choice("quarantine")),
        (sick(disease="black gill"), Choice("reject")),
        (sick(), Choice("reject")),
        (replace(sick(disease="white spot"), doubt="clump"), Choice("check", "clump")),
        (healthy(disease="unknown"), Choice("market")),
    ],
)
def test_the_sick_follow_only_their_own_rules(verdict, expected):
    assert choose_lane(verdict, Measurements(), BY_DISEASE) == expected


@pytest.mark.parametrize("lane", ["pass", "market"])
def test_no_rule_sends_the_sick_to_the_healthy(lane):
    with pytest.raises(ValueError, match=f"sick animals to '{lane}'"):
        LaneSettings(rules=[{"lane": lane, "health": "sick"}, {"lane": "market"}])


def test_a_rule_for_the_healthy_that_names_a_disease_is_told_how_to_mend():
    tasks = {
        "health": TaskSpec(labels=("healthy", "sick")),
        "disease": TaskSpec(labels=("none", "White Spot"), only_sick=("White Spot",)),
    }
    lanes = LaneSettings(rules=[{"lane": "own", "disease": ["none", "white spot"]}])
    (fault,) = unmet_rules(lanes, tasks)
    assert "disease 'white spot'" in fault
    assert fault.endswith('add health = "sick"')
    assert unmet_rules(BY_DISEASE, tasks) == []
