import pytest

from catchsort.settings import LaneSettings
from catchsort.station.lanes import Choice, choose_lane
from catchsort.types import Verdict

RULES = [
    {"lane": "small", "max_length_mm": 80},
    {"lane": "brood", "sex": "female", "min_length_mm": 100},
]
BY_SEX = LaneSettings(without_health=True, rules=[{"lane": "females", "sex": "female"}])


def healthy(sex="male", reason=None):
    return Verdict(health="healthy", sex=sex, reason=reason)


@pytest.mark.parametrize(
    ("verdict", "doubt", "length", "expected"),
    [
        (healthy(), None, 90, Choice("pass")),
        (healthy("unknown"), None, 79.9, Choice("small")),
        (healthy("female"), None, 100, Choice("brood")),
        (healthy("unknown"), None, 80, Choice("pass")),
        (healthy("unknown"), None, 120, Choice("check", "sex unknown")),
        (healthy(), None, None, Choice("check", "length unknown")),
        (Verdict(health="sick", sex="female", reason=None), None, 120, Choice("reject")),
        (Verdict(health="sick", reason=None), None, None, Choice("reject")),
        (healthy("female", "doubtful"), None, 120, Choice("check", "doubtful")),
        (healthy("female"), "clump", 120, Choice("check", "clump")),
        (Verdict(sex="female"), None, 120, Choice("check", "no health model")),
    ],
)
def test_health_outranks_the_rules(verdict, doubt, length, expected):
    assert choose_lane(verdict, doubt, length, LaneSettings(rules=RULES)) == expected


@pytest.mark.parametrize(
    ("verdict", "expected"),
    [
        (Verdict(sex="female"), Choice("females")),
        (Verdict(sex="male"), Choice("check", "no rule fits")),
        (Verdict(), Choice("check", "sex unknown")),
        (Verdict(foreign=True), Choice("check", "foreign")),
        (Verdict(sex="female", reason="the model failed"), Choice("check", "the model failed")),
        (Verdict(health="sick", sex="female", reason=None), Choice("reject")),
    ],
)
def test_sorting_by_sex_alone_waives_only_a_missing_health_model(verdict, expected):
    assert choose_lane(verdict, None, None, BY_SEX) == expected
