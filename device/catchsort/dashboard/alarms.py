"""Raises and clears each station's alarm, and publishes it when it changes."""

from catchsort.dashboard.fleet import Fleet, Station
from catchsort.dashboard.link import Link
from catchsort.dashboard.queries.lots import Lot, Lots
from catchsort.protocol.alarms import Alarm
from catchsort.protocol.topics import topic


class Alarms:
    def __init__(self, fleet: Fleet, lots: Lots, link: Link) -> None:
        self._fleet = fleet
        self._lots = lots
        self._link = link
        self._published: dict[str, tuple[object, ...]] = {}

    def publish_again(self) -> None:
        """A broker that restarted may have lost its retained messages."""
        self._published.clear()

    def check(self) -> None:
        for station in list(self._fleet.stations.values()):
            if self._fleet.condition(station).state == "unknown" and not station.hidden:
                continue
            alarm = station.alarm = self._assess(station)
            gist = alarm.sick, alarm.quiet, alarm.lot, alarm.level
            if self._published.get(station.name) != gist and self._link.publish(
                topic(station.name, "alarm"), alarm.model_dump_json(), retain=True
            ):
                self._published[station.name] = gist

    def _assess(self, station: Station) -> Alarm:
        if station.hidden:
            return Alarm(station=station.name, active=False)
        condition = self._fleet.condition(station)
        lot = self._lots.named(station.id, station.name, station.lot)
        sick, quiet = _is_sick(station, lot), condition.state == "offline"
        messages = []
        if sick and lot.share is not None:
            where = f"in {lot.name}" if lot.name else "outside any lot"
            level = f"{100 * station.alarm_level:g}%"
            messages.append(f"Sick share {where} is about {lot.share.value:.0%}, above the {level} level.")
        if quiet:
            messages.append(f"Offline: {condition.reason}.")
        return Alarm(
            station=station.name,
            active=sick or quiet,
            sick=sick,
            quiet=quiet,
            message=" ".join(messages) or None,
            lot=station.lot,
            level=station.alarm_level,
            sick_share=lot.share and round(lot.share.value, 4),
            demo=bool(lot.demo),
        )


def _is_sick(station: Station, lot: Lot) -> bool:
    """Once raised it stays while the report's wider test still holds, so that it does not flicker."""
    before, level = station.alarm, station.alarm_level
    if before and before.sick and (before.lot, before.level) == (station.lot, level):
        return lot.share is not None and lot.share.low > level
    return lot.is_above(level)
