"""What is known of each station now: its state, its lot and its pace."""

import sqlite3
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from catchsort.dashboard.database import Database
from catchsort.dashboard.ingest.ledger import read_time
from catchsort.protocol.alarms import Alarm
from catchsort.protocol.events import NAME_CLASH, Status

MAX_STATIONS = 500
QUIET_S = 15
"""The least silence that counts as gone quiet; a station that reports seldom gets three intervals."""
OLD_STATUS_S = 120
PACE_WINDOW_S = 60
CLASH_S = 600
"""How long two stations of one name are remembered after they last took turns."""

State = Literal["online", "degraded", "offline", "unknown"]


@dataclass
class Station:
    id: int
    name: str
    lot: str | None
    heard: float | None
    """Wall time of the last sign of life, for display."""
    alarm_level: float
    hidden: bool
    status: Status | None = None
    alive_at: float | None = None
    """The same on the monotonic clock, for decisions."""
    stream: str | None = None
    last_seq: int = 0
    """The highest number that the station is known to have given in `stream`."""
    missing: int = 0
    alarm: Alarm | None = None
    per_minute: float | None = None
    pace: deque[tuple[float, int]] = field(default_factory=deque)
    speakers: deque[str | None] = field(default_factory=lambda: deque(maxlen=4))
    """Which run of a station reported under this name, each time that changed."""
    clash: tuple[float, str] | None = None
    """When two were last seen to share the name, and what to say of it."""


@dataclass(frozen=True)
class Condition:
    state: State
    reason: str | None = None

    @property
    def up(self) -> bool:
        return self.state in ("online", "degraded")

    @property
    def clash(self) -> bool:
        return NAME_CLASH in (self.reason or "")

    @property
    def stopped(self) -> bool:
        """Whether it was shut down on purpose."""
        return (self.state, self.reason) == ("offline", "stopped")


class Fleet:
    """The feed's thread changes it; pages only read."""

    def __init__(self, database: Database, clock: Callable[[], float] = time.monotonic) -> None:
        self._database = database
        self._clock = clock
        self.connected_at: float | None = None
        """When the dashboard's link to the broker came up. None while it is down."""
        self.stations = {row["name"]: Station(**row) for row in database.rows("SELECT * FROM stations")}

    def shown(self) -> list[Station]:
        stations = [station for station in list(self.stations.values()) if not station.hidden]
        return sorted(stations, key=lambda station: station.name.casefold())

    def by_id(self, station_id: int) -> Station | None:
        return next((station for station in list(self.stations.values()) if station.id == station_id), None)

    def admit(self, name: str) -> Station | None:
        """The station of that name, new if need be. None once the fleet is full."""
        if name not in self.stations and len(self.stations) < MAX_STATIONS:
            with self._database.writing() as db:
                db.execute("INSERT INTO stations (name) VALUES (?)", (name,))
                row = db.execute("SELECT * FROM stations WHERE name = ?", (name,)).fetchone()
            self.stations[name] = Station(**row)
        return self.stations.get(name)

    def hear(self, station: Station) -> None:
        station.alive_at, station.heard, station.hidden = self._clock(), time.time(), False

    def report(self, station: Station, status: Status, *, retained: bool) -> None:
        if not self._note_speaker(station, status):
            return
        station.status = status
        if status.state == "offline":
            return
        station.lot = status.lot
        stamped = read_time(status.time) if status.time and status.time_reliable else None
        if retained and stamped is not None and time.time() - stamped > OLD_STATUS_S:
            station.heard = max(station.heard or 0, stamped)
        else:
            self.hear(station)

    def _note_speaker(self, station: Station, status: Status) -> bool:
        """Notices two stations taking turns under one name. False for the last words of an earlier run."""
        speaker, speakers = status.instance or status.stream, station.speakers
        clash = f"{NAME_CLASH} {station.name}"
        if status.state == "offline":
            if station.clash and speaker in list(speakers)[-2:]:
                gone = self._clock(), f"{clash}, and one of the two has lost its connection"
                station.clash = None if status.reason == "stopped" else gone
            return not speakers or speaker in (speakers[-1], None)
        if not speakers or speaker != speakers[-1]:
            speakers.append(speaker)
            # A station of the first release is known only by its stream, which a full disk changes once.
            turns = list(speakers)[-3 if status.instance else -4 :]
            if len(turns) == (3 if status.instance else 4) and len(set(turns)) == 2:
                station.clash = self._clock(), f"{clash}, so their figures are mixed: rename one of them"
        return True

    def advance(self, station: Station, stream: str, seq: int) -> None:
        if stream != station.stream:
            station.stream, station.last_seq = stream, 0
            station.pace.clear()
        station.last_seq = max(station.last_seq, seq)

    def measure_pace(self) -> None:
        """From how fast the numbers rise, so that neither a backlog nor a wrong clock counts as animals."""
        now = self._clock()
        for station in self.stations.values():
            pace = station.pace
            if not self.condition(station).up or station.stream is None:
                pace.clear()
                station.per_minute = None
                continue
            pace.append((now, station.last_seq))
            while now - pace[0][0] > PACE_WINDOW_S:
                pace.popleft()
            then, seq = pace[0]
            station.per_minute = (
                60 * max(0, station.last_seq - seq) / (now - then) if now - then >= 3 else None
            )

    def condition(self, station: Station) -> Condition:
        status, connected_at, now = station.status, self.connected_at, self._clock()
        if connected_at is None:
            return Condition("unknown", "the dashboard has no link to the broker")
        if status is not None and status.state == "offline":
            return Condition("offline", status.reason or "connection lost")
        patience = max(QUIET_S, 3 * min((status and status.interval_s) or 10, 3600))
        if station.alive_at is not None and now - station.alive_at <= patience:
            condition = Condition(status.state, status.reason) if status else Condition("online")
            if (clash := station.clash) and now - clash[0] < CLASH_S and not condition.clash:
                return Condition("degraded", "; ".join(filter(None, (clash[1], condition.reason))))
            return condition
        if now - connected_at <= patience:
            return Condition("unknown", "waiting for it to report")
        return Condition("offline", "it has stopped reporting")

    def set_alarm_level(self, station: Station, level: float) -> None:
        self._database.write("UPDATE stations SET alarm_level = ? WHERE id = ?", (level, station.id))
        station.alarm_level = level

    def hide(self, station: Station) -> None:
        """Take a station off the pages and out of the alarms until it next reports."""
        self._database.write("UPDATE stations SET hidden = 1 WHERE id = ?", (station.id,))
        station.hidden = True

    def save(self, db: sqlite3.Connection) -> None:
        db.executemany(
            "UPDATE stations SET lot = ?, heard = ?, hidden = ? WHERE id = ?",
            [(s.lot, s.heard, s.hidden, s.id) for s in self.stations.values()],
        )
