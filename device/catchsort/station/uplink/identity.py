"""Notices when another station has this one's name, or when its event numbers have been used before."""

import contextlib
import logging
import secrets
from collections import deque
from collections.abc import Callable

from pydantic import ValidationError

from catchsort.protocol.events import NAME_CLASH, Status, Totals
from catchsort.protocol.history import Received
from catchsort.protocol.topics import topic
from catchsort.station.storage.event_log import EventLog

log = logging.getLogger(__name__)

STOPPED = "stopped"
CLASH_SHOWN_S = 600.0
"""After the other station falls silent. Its death would otherwise pass unseen behind this one's status."""
LARGEST_MESSAGE = 2**16
MOST_WAITING = 20

Claim = Status | Totals | Received
"""Each names an event of a stream, by its `last_seq` and `last_id`."""


class Identity:
    """Listens to the station's own topics, where the broker retains what was last said in its name."""

    def __init__(self, station: str, monotonic: Callable[[], float]) -> None:
        self._station, self._monotonic = station, monotonic
        self.topics: dict[str, type[Claim]] = {
            topic(station, "status"): Status,
            topic(station, "totals"): Totals,
            topic(station, "received"): Received,
        }
        self.instance = secrets.token_hex(7)
        self.wills_heard = 0
        """Times that the retained status came to say `offline` while this station was running."""
        self._claims: deque[tuple[Claim, bool]] = deque(maxlen=MOST_WAITING)
        self._twin: tuple[str | None, float] | None = None
        self._renewed = False

    @property
    def fault(self) -> str | None:
        twin = self._twin
        if twin is None or self._monotonic() - twin[1] > CLASH_SHOWN_S:
            return None
        return f"{NAME_CLASH} '{self._station}': give each its own name"

    def hear(self, topic: str, payload: bytes, retained: bool) -> None:
        """For the link's thread, so it does not read the disk."""
        with contextlib.suppress(ValidationError):
            if len(payload) <= LARGEST_MESSAGE:
                claim = self.topics[topic].model_validate_json(payload)
                from_twin = isinstance(claim, Status) and not retained and self._is_from_twin(claim)
                self._claims.append((claim, from_twin))

    def check(self, store: EventLog) -> None:
        """Give the store a new stream id if what was heard shows that it is a restored or cloned copy."""
        while self._claims:
            claim, from_twin = self._claims.popleft()
            # Once is enough: nobody else has had the new id.
            if claim.stream == store.stream and not self._renewed and (from_twin or _differs(store, claim)):
                log.warning(
                    "A copy of this station's database has used the same numbers, as after a restored "
                    "backup or a cloned card. Its events go on in a new stream"
                )
                store.renew_stream()
                self._renewed = True

    def _is_from_twin(self, status: Status) -> bool:
        if status.instance == self.instance:
            return False
        if status.state != "offline":
            self._twin = status.instance, self._monotonic()
            return True
        self.wills_heard += 1
        if self._twin is not None and (status.instance, status.reason) == (self._twin[0], STOPPED):
            self._twin = None
        return False


def _differs(store: EventLog, claim: Claim) -> bool:
    """An event is committed before anyone hears of it, so a true claim never runs ahead of the store."""
    if claim.last_seq > store.progress.released:
        return True
    if claim.last_id is None or claim.last_seq == 0:
        return False
    return any(event.id != claim.last_id for event in store.events(claim.last_seq, claim.last_seq))
