"""Looks at every station in turn: raises and clears its alarms, and tells MQTT and the phones."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from catchsort.dashboard.alarms.health import health_alarms, noticeable_share
from catchsort.dashboard.alarms.history import read_history
from catchsort.dashboard.alarms.log import ABOUT_A_LOT, TITLES, AlarmLog, Entry, Kind
from catchsort.dashboard.alarms.phones import Notice, Phones
from catchsort.dashboard.database import Database
from catchsort.dashboard.fleet import Fleet, Station
from catchsort.dashboard.queries.lot import Lot
from catchsort.dashboard.queries.lots import Lots
from catchsort.protocol.alarms import Alarm
from catchsort.protocol.link import Link
from catchsort.protocol.topics import topic

SETTLE_S = 5.0
"""A camera or gate gets this long to come right, as it must at every start."""
DEAF_S = 60.0
"""How long the broker may be gone before the phones are told that no alarm can be raised."""
NO_REPEAT_S = 600
"""A fault that comes and goes rings the phones once in this time."""


class Watch:
    def __init__(
        self,
        database: Database,
        fleet: Fleet,
        lots: Lots,
        phones: Phones,
        link: Link,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.log = AlarmLog(database)
        self._database, self._fleet, self._lots, self._phones, self._link = (
            database,
            fleet,
            lots,
            phones,
            link,
        )
        self._clock = clock
        self._published: dict[str, object] = {}
        self._assessed: dict[int, tuple[object, dict[Kind, str]]] = {}
        self._faulty_since: dict[int, float] = {}
        self._rung: dict[object, float] = {}
        self._heard_at: float | None = clock()

    def check(self) -> None:
        self._check_link()
        holding = self._holding()
        # While a station's state is not known, as after a restart, its alarms stay as they were.
        stations = list(self._fleet.stations.values())
        known = [each for each in stations if each.hidden or self._fleet.condition(each).state != "unknown"]
        lots = [self._lots.named(station.id, station.name, station.lot) for station in known]
        for station, lot in zip(known, lots, strict=True):
            self._update(station, lot, holding[station.id])
        holding = self._holding()
        for station, lot in zip(known, lots, strict=True):
            self._publish(station, lot, holding[station.id])

    def noticeable_share(self, station: Station, lot: Lot) -> float | None:
        history = read_history(self._database, lot, station.stream)
        return noticeable_share(
            lot, history, self._lots.accuracy.error_rates(history.model), station.alarm_level
        )

    def _holding(self) -> dict[int, list[Entry]]:
        entries = defaultdict(list)
        for entry in self.log.holding():
            entries[entry.station].append(entry)
        return entries

    def _update(self, station: Station, lot: Lot, entries: Sequence[Entry]) -> None:
        current = {}
        for entry in entries:
            if entry.kind == "sick" and entry.level != station.alarm_level:
                self.log.acknowledge([entry.id])  # whoever changed the level has seen it
                self.log.clear(entry)
            elif entry.kind in ABOUT_A_LOT and entry.lot != lot.id:
                self.log.clear(entry)
            else:
                current[entry.kind] = entry
        found = (
            {}
            if station.hidden
            else self._health(station, lot, set(current)) | self._faults(station, set(current))
        )
        for kind, entry in current.items():
            if kind not in found:
                self.log.clear(entry)
            elif found[kind] != entry.message:
                self.log.reword(entry, found[kind])
        for kind in found.keys() - current.keys():
            about = lot.id if kind in ABOUT_A_LOT else None
            self._ring(
                station, kind, about, f"Demo model. {found[kind]}" if about and lot.demo else found[kind]
            )
            self.log.add(station.id, kind, found[kind], about, station.alarm_level)

    def _health(self, station: Station, lot: Lot, raised: set[Kind]) -> dict[Kind, str]:
        """Worked out again only when the lot has changed."""
        gist = lot.id, lot.tank, lot.evidence, station.alarm_level
        if self._assessed.get(station.id, (None,))[0] != gist:
            history = read_history(self._database, lot, station.stream)
            rates = self._lots.accuracy.error_rates(history.model)
            self._assessed[station.id] = gist, health_alarms(lot, history, rates, station.alarm_level, raised)
        return self._assessed[station.id][1]

    def _faults(self, station: Station, raised: set[Kind]) -> dict[Kind, str]:
        condition, status, now = self._fleet.condition(station), station.status, self._clock()
        faulty_since = self._faulty_since.pop(station.id, now)
        if not condition.up:
            return {} if condition.stopped else {"quiet": f"Offline: {condition.reason}."}
        if status is None:
            return {}
        found: dict[Kind, str] = {}
        if condition.clash:
            found["clash"] = "Two stations have this name, so their figures are mixed. Rename one of them."
        if status.blind or status.sorting is False:
            self._faulty_since[station.id] = faulty_since
            kind: Kind = "blind" if status.blind else "not_sorting"
            what = "The camera sees nothing" if status.blind else "The station has stopped sorting"
            if kind in raised or now - faulty_since >= SETTLE_S:
                found[kind] = f"{what}: {status.reason}." if status.reason else f"{what}."
        if (score := self._lots.accuracy.health_score(status.health_model or "")).promise_broken:
            found["misses"] = (
                f"The model let through {score.missed} of {score.sick} animals that were labelled sick,"
                f" though it promised at most {100 * (score.promised or 0):g}%. Teach it again."
            )
        return found

    def _ring(self, station: Station, kind: Kind, lot: int | None, message: str) -> None:
        now, key = self._clock(), (station.id, kind, lot)
        self._rung = {each: at for each, at in self._rung.items() if now - at < NO_REPEAT_S}
        if key not in self._rung:
            query = (
                "SELECT id FROM photos WHERE lot = ? AND called_sick ORDER BY stream DESC, seq DESC LIMIT 1"
            )
            title = f"Alarm, {station.name}: {TITLES[kind]}"
            self._phones.queue(Notice(title, message, self._database.value(query, (lot,))))
            self._rung[key] = now

    def _check_link(self) -> None:
        if self._link.up.is_set():
            self._heard_at = self._clock()
        elif self._heard_at is not None and self._clock() - self._heard_at >= DEAF_S:
            self._phones.queue(
                Notice("Alarm: no link", "The dashboard has lost the broker, and hears no station.")
            )
            self._heard_at = None

    def _publish(self, station: Station, lot: Lot, entries: Sequence[Entry]) -> None:
        kinds = {entry.kind for entry in entries}
        flags: dict[str, Any] = {kind: kind in kinds for kind in TITLES}
        alarm = station.alarm = Alarm(
            station=station.name,
            active=bool(entries),
            **flags,
            acknowledged=bool(entries) and all(entry.acknowledged for entry in entries),
            message=" ".join(entry.message for entry in entries) or None,
            lot=station.lot,
            level=station.alarm_level,
            sick_share=lot.share and round(lot.share.value, 4),
            demo=bool(lot.demo),
        )
        # A broker that restarted may have lost its retained messages, so a new connection counts as a change.
        gist = kinds, alarm.acknowledged, alarm.lot, alarm.level, self._link.connections
        if self._published.get(station.name) != gist and self._link.up.is_set():
            self._link.publish(topic(station.name, "alarm"), alarm.model_dump_json(), retain=True)
            self._published[station.name] = gist
