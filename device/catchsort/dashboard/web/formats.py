"""How figures are written on the pages."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timezone

from markupsafe import Markup

from catchsort.dashboard.queries.share import Bounds

MOST_ROWS = 8


def number(value: float | None) -> str:
    """Thousands are set apart by a narrow space, which no country reads as a decimal mark."""
    return "\u2013" if value is None else f"{value:,.0f}".replace(",", "\u202f")


def amount(value: float | None) -> str:
    """A measurement, to three digits or to the whole number."""
    return number(value) if value is None or value >= 99.95 else f"{value:.{1 if value >= 9.995 else 2}f}"


def place(latitude: float, longitude: float) -> str:
    return f"{abs(latitude):.4f}° {'NS'[latitude < 0]}, {abs(longitude):.4f}° {'EW'[longitude < 0]}"


def task_title(task: str) -> str:
    return task.replace("_", " ").capitalize()


def percent(share: float | None) -> str:
    if share is None:
        return "\u2013"
    return f"{share:.1%}" if 0.0005 <= share < 0.0995 or 0.99 < share < 1 else f"{share:.0%}"


def level(share: float) -> str:
    """A share that someone chose, as they typed it."""
    return f"{100 * share:g}%"


def interval(bounds: Bounds) -> str:
    """Rounded outwards."""
    return f"{math.floor(round(100 * bounds.low, 6))} to {math.ceil(round(100 * bounds.high, 6))}%"


def moment(seconds: float | None) -> Markup:
    """The browser rewrites it in its own time zone, since a station's computer is often left on UTC."""
    if seconds is None:
        return Markup("\u2013")
    at = datetime.fromtimestamp(seconds, timezone.utc)
    return Markup('<time datetime="{}">{}</time>').format(
        at.isoformat(timespec="seconds"), f"{at:%Y-%m-%d %H:%M} UTC"
    )


def ago(seconds: float) -> str:
    passed = max(0, time.time() - seconds)
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if passed >= 2 * length:
            return f"{passed // length:.0f} {unit} ago"
    return f"{passed:.0f} s ago"


def rows(counts: Counter[str], always: Sequence[str] = ()) -> list[tuple[str, int]]:
    """The usual values in their order, then the commonest others, then the rest as one."""
    others = [(name, count) for name, count in counts.most_common() if name not in always]
    rest = sum(count for _, count in others[MOST_ROWS:])
    listed = [(name, counts[name]) for name in always] + sorted(others[:MOST_ROWS])
    return [*listed, ("others", rest)] if rest else listed


FILTERS = {
    function.__name__: function
    for function in (number, amount, place, task_title, percent, level, interval, moment, ago, rows)
}
