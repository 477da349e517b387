"""Publishes the retained `status` and `totals`, and logs each fault as it comes and goes."""

import hashlib
import logging
import time
from collections.abc import Callable
from concurrent.futures import wait

from catchsort.core.notify import notify
from catchsort.core.worker import Worker
from catchsort.protocol.events import Status, Totals
from catchsort.protocol.link import Answer, Link
from catchsort.protocol.topics import topic

log = logging.getLogger(__name__)

HEARTBEAT_S = 5.0
LOOK_EVERY_S = 0.2
TOTALS_EVERY_S = 1.0
FAREWELL_S = 2.0
FAULT_SEPARATOR = "; "


class Reporter(Worker):
    """`status(vitals=False)` must be cheap, and the same for as long as nothing has happened."""

    def __init__(
        self, status: Callable[..., Status], totals: Callable[[], Totals | None], link: Link | None
    ) -> None:
        super().__init__("reporter")
        self._status, self._totals, self._link = status, totals, link
        self._faults: set[str] = set()
        self._last: dict[str, tuple[object, float, Answer]] = {}
        self.farewell = "stopped"
        if link is not None:
            link.identify = self._identify
            link.on_connect.append(self.wake)

    def step(self) -> float:
        status = self._status(vitals=False)
        self._log(status)
        link = self._link
        if link is not None and link.connected:
            news = link.connections, status.model_copy(update={"last_seq": 0})
            if self._due("status", news, soonest=0, latest=HEARTBEAT_S - 2 * LOOK_EVERY_S):
                self._publish(link, "status", news, self._status(vitals=True))
            totals = self._totals()
            if totals and self._due("totals", (link.connections, totals), soonest=TOTALS_EVERY_S):
                self._publish(link, "totals", (link.connections, totals), totals)
        return LOOK_EVERY_S

    def finish(self) -> None:
        """A clean disconnection cancels the last will, so the station says itself that it is gone."""
        if self._link is not None:
            if totals := self._totals():
                self._publish(self._link, "totals", None, totals)
            self._publish(self._link, "status", None, _offline(self._status(vitals=True), self.farewell))
            wait([self._last["status"][2]], FAREWELL_S)

    def _identify(self) -> tuple[str, str, str]:
        status = self._status(vitals=False)
        # The same id at each connection makes the broker end the old one now, not send its will later.
        digest = hashlib.sha256(f"{status.station}/{status.stream}".encode()).hexdigest()
        will = _offline(status, "connection lost").model_dump_json()
        return f"catchsort{digest[:14]}", topic(status.station, "status"), will

    def _due(self, name: str, news: object, *, soonest: float, latest: float = float("inf")) -> bool:
        if name not in self._last:
            return True
        told, at, answer = self._last[name]
        age = time.monotonic() - at
        return answer.done() and (age >= latest or (news != told and age >= soonest))

    def _publish(self, link: Link, name: str, news: object, payload: Status | Totals) -> None:
        answer = link.publish(topic(payload.station, name), payload.model_dump_json(), retain=True)
        self._last[name] = news, time.monotonic(), answer

    def _log(self, status: Status) -> None:
        faults = set(status.reason.split(FAULT_SEPARATOR)) if status.reason else set()
        for fault in sorted(faults - self._faults):
            log.warning("Degraded: %s", fault)
        if faults != self._faults:
            notify(f"STATUS={status.reason or 'online'}")
            if not faults:
                log.info("Online again")
        self._faults = faults


def _offline(status: Status, reason: str) -> Status:
    return status.model_copy(update={"state": "offline", "reason": reason})
