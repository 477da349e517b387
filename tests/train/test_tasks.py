from pathlib import Path

import numpy as np
import pytest

from catchsort.core.errors import SettingsError
from catchsort.data.samples import Sample
from catchsort_train.data.tasks import find_aids, for_scoring, learnable_tasks, only_sick, task_name


def samples(count, **columns):
    """Every second one is sick, and each column's values take turns."""
    return [
        Sample(
            Path(str(row)),
            {"health": row % 2},
            str(row),
            {name: own[row % len(own)] for name, own in columns.items()},
        )
        for row in range(count)
    ]


def test_a_column_is_an_aid_only_if_it_divides_the_sick():
    kinds = ["none", "gill", "none", "spot"]
    data = samples(24, disease=kinds, tank=kinds, lot=kinds, size=["s", "m", "l"], copy=["no", "yes"])
    assert find_aids(data, {"health": ("healthy", "sick")}, np.arange(24)) == {
        "disease": ("gill", "none", "spot")
    }


def test_too_few_animals_of_a_class_or_task_leave_the_rest_to_learn(caplog):
    data = samples(7, species=["cod", "hake"] * 3 + ["eel"], berried=["no"] * 6 + ["yes"])
    tasks = learnable_tasks(data, ["species", "berried"], np.arange(7))
    assert tasks == {"health": ("healthy", "sick"), "species": ("cod", "hake")}
    assert "species eel" in caplog.text and "berried needs at least two" in caplog.text


def test_a_label_from_a_lot_that_is_on_both_sides_scores_nothing():
    sample = Sample(Path(), {"health": 1, "sex": 0}, "a", {"chosen": "random", "by_lot": "sex"})
    assert for_scoring(sample).labels == {"health": 1}


def test_a_tasks_name_suits_an_event():
    assert [task_name(name) for name in ("Egg bearing", "soft-shell", "Sex")] == [
        "egg_bearing",
        "soft-shell",
        "sex",
    ]
    for name in ("lane", "health_p", "2nd", "a/b", ""):
        with pytest.raises(SettingsError, match="rename the column"):
            task_name(name)


def test_a_model_knows_the_classes_that_only_the_sick_have():
    labels = {"health": np.array([0, 1, 1, 1, -1, -1]), "disease": np.array([0, 0, 1, -1, 1, 2])}
    assert only_sick(labels, "disease", ["none", "spot", "rot"]) == ("spot",)
    assert only_sick(labels, "health", ["healthy", "sick"]) == ()
