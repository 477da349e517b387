"""Publishes the retained `status` and `totals`, and logs each fault as it comes and goes."""

import logging
from collections.abc import Callable
from concurrent.futures import wait

from catchsort.core.system.notify import notify
from catchsort.core.system.worker import Worker
from catchsort.protocol.events import VITAL_SIGNS, Status, Totals
from catchsort.protocol.limits import LONGEST_REASON
from catchsort.protocol.link import Answer, Link
from catchsort.protocol.topics import topic
from catchsort.station.uplink.discovery import Discovery
from catchsort.station.uplink.identity import STOPPED, Identity

log = logging.getLogger(__name__)

HEARTBEAT_S = 5.0
LOOK_EVERY_S = 0.2
TOTALS_EVERY_S = 1.0
FAREWELL_S = 2.0
FAULT_SEPARATOR = "; "


class Reporter(Worker):
    """`status` must be cheap. `readings` gives the vital signs that have to be read from the system."""

    def __init__(
        self,
        status: Callable[[], Status],
        totals: Callable[[], Totals | None],
        link: Link | None,
        *,
        readings: Callable[[], dict[str, float]],
        identity: Identity,
        discovery: Discovery | None,
        monotonic: Callable[[], float],
    ) -> None:
        super().__init__("reporter")
        self._status, self._totals, self._link, self._readings = status, totals, link, readings
        self._identity, self._discovery, self._monotonic = identity, discovery, monotonic
        self._faults: set[str] = set()
        self._last: dict[str, tuple[object, float, Answer]] = {}
        self._first: tuple[int, Answer] | None = None
        self.checked = 0
        """The last connection on which the stream proved to be this station's own. Totals wait for that."""
        self.farewell = STOPPED
        if link is not None:
            link.identify = self._identify
            link.on_connect.append(self.wake)

    @property
    def introduced(self) -> int | None:
        """This connection, once its first status is answered, which follows the retained messages."""
        first, link = self._first, self._link
        return first[0] if first and link and first[0] == link.connections and first[1].done() else None

    def step(self) -> float:
        status, link = self._status(), self._link
        self._log(status)
        if link is None or not link.connected:
            return LOOK_EVERY_S
        connection, totals = link.connections, self._totals()
        gist = _without(status, *VITAL_SIGNS, "last_seq", "last_id")
        news = connection, self._identity.wills_heard, gist
        if self._due("status", news, soonest=0, latest=HEARTBEAT_S - 2 * LOOK_EVERY_S):
            answer = self._publish(link, "status", news, status.model_copy(update=self._readings()))
            if self._first is None or self._first[0] != connection:
                self._first = connection, answer
        if (
            totals
            and self.checked == connection
            and self._due("totals", (connection, totals), soonest=TOTALS_EVERY_S)
        ):
            self._publish(link, "totals", (connection, totals), totals)
        if self._discovery is not None:
            self._discovery.update(status, totals)
        return LOOK_EVERY_S

    def finish(self) -> None:
        """A clean disconnection cancels the last will, so the station says itself that it is gone."""
        if self._link is not None:
            if totals := self._totals():
                self._publish(self._link, "totals", None, totals)
            status = _offline(self._status().model_copy(update=self._readings()), self.farewell)
            wait([self._publish(self._link, "status", None, status)], FAREWELL_S)

    def _identify(self) -> tuple[str, str, str]:
        """The id is the run's own, so that a cloned card does not push its original off the broker."""
        will = _offline(_without(self._status(), *VITAL_SIGNS), "connection lost")
        return f"catchsort{self._identity.instance}", topic(will.station, "status"), will.model_dump_json()

    def _due(self, name: str, news: object, *, soonest: float, latest: float = float("inf")) -> bool:
        if name not in self._last:
            return True
        told, at, answer = self._last[name]
        age = self._monotonic() - at
        return answer.done() and (age >= latest or (news != told and age >= soonest))

    def _publish(self, link: Link, name: str, news: object, payload: Status | Totals) -> Answer:
        answer = link.publish(topic(payload.station, name), payload.model_dump_json(), retain=True)
        self._last[name] = news, self._monotonic(), answer
        return answer

    def _log(self, status: Status) -> None:
        faults = set(status.reason.split(FAULT_SEPARATOR)) if status.reason else set()
        for fault in sorted(faults - self._faults):
            log.warning("Degraded: %s", fault)
        if faults != self._faults:
            notify(f"STATUS={status.reason or 'online'}")
            if not faults:
                log.info("Online again")
        self._faults = faults


def _without(status: Status, *fields: str) -> Status:
    return status.model_copy(update=dict.fromkeys(fields))


def _offline(status: Status, reason: str) -> Status:
    return status.model_copy(update={"state": "offline", "reason": reason[:LONGEST_REASON], "table": []})
