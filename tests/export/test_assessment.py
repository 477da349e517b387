"""The plain answer claims no more than its animals show."""

import pytest

from catchsort_export.assessment import fitness


@pytest.mark.parametrize(
    ("healthy", "sick", "miss_rate", "answer"),
    [
        ((70, 100), (0, 100), 0.05, "Good enough to sort with."),
        ((70, 100), (7, 100), 0.05, "Good enough to sort with."),
        ((70, 100), (12, 100), 0.05, "Not good enough to sort with: more sick"),
        ((40, 100), (2, 100), 0.05, "Good enough to sort with if you can look over"),
        ((10, 100), (2, 100), 0.05, "Not good enough to sort with yet"),
        ((5, 6), (2, 6), 0.25, "Too few animals to tell whether it is good enough: 6 healthy and 6 sick"),
        ((0, 0), (0, 40), 0.05, "Too few animals"),
        ((30, 40), (0, 0), 0.05, "Too few animals"),
        ((0, 100), (0, 10), None, "Not ready"),
    ],
)
def test_whether_a_model_is_good_enough(healthy, sick, miss_rate, answer):
    lanes = {
        name: {"pass": passed, "check": count - passed, "reject": 0}
        for name, (passed, count) in (("healthy", healthy), ("sick", sick))
    }
    assert fitness(lanes, [], miss_rate, healthy[1], sick[1]).startswith(answer)
