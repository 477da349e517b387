"""The steps from a new station to one that sorts."""

from typing import NamedTuple

from catchsort.dashboard.control.orders import Orders
from catchsort.dashboard.fleet import Station
from catchsort.dashboard.labelling.dataset import Dataset
from catchsort.dashboard.teaching.teacher import Teacher, models_of

WANTED = 100
"""Labelled animals of each health class, from the random sample."""


class Step(NamedTuple):
    text: str
    done: bool
    page: str
    """The endpoint of the page where it is done."""


def first_week(station: Station, orders: Orders, dataset: Dataset, teacher: Teacher) -> list[Step]:
    """Empty once the station has a model."""
    status = station.status
    if status is None or status.state == "offline" or status.tasks or any(models_of(status)):
        return []
    setup, counts = orders.setups.get(station.name), dataset.counts()
    sick, healthy = (counts["health", label, "random"] for label in ("sick", "healthy"))
    return [
        Step("Pair with the station", orders.is_paired(station), "setup.index"),
        Step("Mark a known length", setup is not None and setup.mm_per_px is not None, "setup.index"),
        Step("Run some animals past the camera", station.last_seq > 0, "lots.new"),
        Step(
            f"Label {WANTED} sick and {WANTED} healthy ones (so far {sick} and {healthy})",
            min(sick, healthy) >= WANTED,
            "review.index",
        ),
        Step("Teach a model", teacher.taught is not None, "teaching.index"),
        Step("Install it", False, "teaching.index" if teacher.taught else "models.index"),
    ]
