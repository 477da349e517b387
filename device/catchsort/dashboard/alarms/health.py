"""Decides whether a lot's animals are cause for alarm, and how small a cause could be noticed."""

from bisect import bisect_left
from collections.abc import Callable, Collection
from dataclasses import replace

from catchsort.dashboard.alarms.history import History
from catchsort.dashboard.alarms.log import Kind
from catchsort.dashboard.alarms.rise import AIM, FEWEST_BEFORE, MOST_BEFORE, Count, Rise, find_rise, total
from catchsort.dashboard.queries.lot import Lot
from catchsort.dashboard.queries.share import LEAST_SKILL, ErrorRates, Evidence, mixed_rates

OUTSIDE_A_LOT = 200, 500, 2000
"""With no lot to say which animals belong together, the latest this many are each held against the level."""
MARGIN = 1.64
"""Standard deviations by which a rise must clear the threshold to be found 19 times in 20."""


def health_alarms(
    lot: Lot, history: History, rates: ErrorRates, level: float, raised: Collection[Kind]
) -> dict[Kind, str]:
    """The message for each alarm that holds. One that is `raised` needs less, so as not to flicker."""
    where = f"in {lot.name}" if lot.name else "outside any lot"
    found: dict[Kind, str] = {}
    latest = (_evidence(total(history.own, most), rates) for most in OUTSIDE_A_LOT)
    for evidence in [lot.evidence] if lot.name else latest:
        if (
            ("sick" in raised or evidence.is_above(level))
            and (share := evidence.share())
            and share.low > level
        ):
            found["sick"] = (
                f"Sick share {where} is about {share.value:.0%}, above the {100 * level:g}% level."
            )
    if rise := find_rise(history.own, history.earlier, raised="rise" in raised):
        before = f"before in {history.tank}" if history.tank else "before"
        found["rise"] = (
            f"More animals look sick {where}: the model calls {rise.latest.rate:.0%} of the latest"
            f" {rise.latest.judged} sick, against {rise.before.rate:.0%} {before}."
        )
    return found


def noticeable_share(lot: Lot, history: History, rates: ErrorRates, level: float) -> float | None:
    """The least sick share among the next AIM animals that would raise an alarm. None if none would."""
    hit, false = (rate.value for rate in mixed_rates([(1, rates)]))
    if not lot.judged or hit - false < LEAST_SKILL:
        return None
    before = total([*history.own, *history.earlier], MOST_BEFORE)

    def alarms(share: float) -> bool:
        coming = Count(AIM, round(AIM * (false + share * (hit - false))))
        if before.judged >= FEWEST_BEFORE and Rise(coming, before).excess > MARGIN:
            return True
        so_far = lot.evidence if lot.name else _evidence(Count(0, 0), rates)
        return replace(
            so_far,
            total=so_far.total + round(AIM * lot.total / lot.judged),
            judged=so_far.judged + AIM,
            called_sick=so_far.called_sick + coming.sick,
            judges=[*so_far.judges, (AIM, rates)],
        ).is_above(level)

    return _least(alarms)


def _evidence(count: Count, rates: ErrorRates) -> Evidence:
    return Evidence(count.judged, count.judged, count.sick, [(count.judged, rates)])


def _least(is_enough: Callable[[float], bool]) -> float | None:
    """To a whole percentage."""
    percent = bisect_left(range(101), True, key=lambda each: is_enough(each / 100))
    return percent / 100 if percent <= 100 else None
