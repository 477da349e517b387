"""A lot's animals, and the catch log of all lots, as CSV."""

from collections.abc import Iterable, Iterator, Sequence

from catchsort.core.system.clock import iso_time
from catchsort.core.types import LABELS, Task
from catchsort.core.verdict import LANES, UNKNOWN
from catchsort.dashboard.database import Database
from catchsort.dashboard.queries.lot import Lot
from catchsort.dashboard.queries.lots import Lots
from catchsort.dashboard.queries.sizes import Sizes
from catchsort.dashboard.streaming import csv_bytes

EVENT_COLUMNS = (
    *("seq", "time", "time_reliable", "health", "health_p", "sex", "sex_p", "length_mm"),
    *("lane", "reason", "gate", "health_model", "sex_model", "demo", "id"),
)
LATER_COLUMNS = "width_mm", "area_mm2", "weight_g", "doubt"
"""New columns go last, so that a spreadsheet built on an earlier file keeps working."""


def lot_csv(database: Database, lot: Lot) -> Iterator[bytes]:
    """A row for each animal, with its verdicts and any label given to its photo."""
    columns = {"station": ":station", "lot": ":name"} | {name: f"e.{name}" for name in EVENT_COLUMNS}
    columns |= {"stream": "streams.name"} | {name: f"e.{name}" for name in LATER_COLUMNS}
    for task in lot.tasks:  # their names are plain words, checked when they were stored
        if task not in LABELS:
            columns |= {name: f"json_extract(e.tasks, '$.\"{name}\"')" for name in (task, f"{task}_p")}
    for task in dict.fromkeys(each.task for each in lot.labels):
        columns[f"{task}_label"] = (
            f"(SELECT label FROM photos p JOIN labels ON photo = p.id WHERE event = e.id AND task = '{task}')"
        )
    yield csv_bytes([columns], first=True)
    events = database.connection.execute(
        f"SELECT {', '.join(columns.values())} FROM events e JOIN streams ON streams.id = e.stream"
        " WHERE lot = :lot ORDER BY e.stream, seq",
        {"station": lot.station_name, "name": lot.name, "lot": lot.id},
    )
    try:
        while rows := events.fetchmany(2000):
            yield csv_bytes(rows)
    finally:
        events.close()


def catch_log(
    lots: Lots, sizes: Sizes, tasks: dict[Task, Sequence[str]], tank: str | None = None
) -> Iterator[bytes]:
    """A row for each lot, oldest first."""
    yield csv_bytes([_log_row(Lot(0, "", ""), lots, sizes, tasks)], first=True)
    for lot in lots.every(tank):
        yield csv_bytes([_log_row(lot, lots, sizes, tasks).values()])


def _log_row(lot: Lot, lots: Lots, sizes: Sizes, tasks: dict[Task, Sequence[str]]) -> dict[str, object]:
    measured, holes = sizes.of(lot), lots.holes(lot)
    row: dict[str, object] = {"station": lot.station_name, "lot": lot.name, "tank": lot.tank}
    row |= {"began": lot.began and iso_time(lot.began), "ended": lot.ended and iso_time(lot.ended)}
    row |= {name: getattr(lot, name) for name in ("latitude", "longitude", "end_latitude", "end_longitude")}
    row |= {"animals": lot.total, "missing": holes.awaited + holes.lost, "not_judged": lot.unjudged}
    row |= _rounded(("biomass_kg", "count_per_kg"), (measured.biomass_kg, measured.per_kg))
    for name, unit, spread in (("length", "mm", measured.length), ("weight", "g", measured.weight)):
        figures = (spread.mean, spread.variation) if spread else (None, None)
        row |= _rounded((f"mean_{name}_{unit}", f"{name}_cv"), figures)
    row |= _rounded(("sick_share", "sick_share_low", "sick_share_high"), lot.share or [None] * 3)
    row |= {f"lane_{lane}": lot.tallies["lane"][lane] for lane in LANES}
    row["lane_other"] = lot.total - sum(lot.tallies["lane"][lane] for lane in LANES)
    for task, names in tasks.items():
        counts = lot.classes(task)
        row |= {f"{task}_{name}": counts[name] for name in (*names, UNKNOWN)}
    return row | {"demo": int(lot.demo), "warnings": "; ".join(lots.count_warnings(lot)), "notes": lot.notes}


def _rounded(names: Iterable[str], values: Iterable[float | None]) -> dict[str, float | None]:
    return {name: value and round(value, 4) for name, value in zip(names, values, strict=True)}
