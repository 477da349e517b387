"""Events and totals as lines for people to read."""

from catchsort.protocol.events import AnimalEvent, Totals


def event_line(event: AnimalEvent) -> str:
    health, sex = _sure(event.health, event.health_p, "sick"), _sure(event.sex, event.sex_p, "female")
    length = "" if event.length_mm is None else f"{event.length_mm:.0f} mm"
    lane = f"{event.lane} ({event.reason})" if event.reason else event.lane
    mark = "[demo] " if event.demo else ""
    return f"{mark}{event.seq:>5}  frame {event.frame:<6} {health:<13} {sex:<12} {length:>7}  -> {lane}"


def totals_line(totals: Totals | None) -> str:
    if totals is None or not totals.total:
        return "0 animals"
    groups = [
        {"healthy": totals.healthy, "sick": totals.sick},
        {"female": totals.female, "male": totals.male},
        {f"to {lane}": count for lane, count in sorted(totals.lanes.items())},
    ]
    parts = [", ".join(f"{count} {name}" for name, count in group.items() if count) for group in groups]
    animals = "1 animal" if totals.total == 1 else f"{totals.total} animals"
    return f"{'[demo] ' if totals.demo else ''}{animals}: {'; '.join(filter(None, parts))}"


def _sure(label: str, probability: float | None, second: str) -> str:
    if label == "unknown" or probability is None:
        return label
    return f"{label} {probability if label == second else 1 - probability:.0%}"
