"""Decides which missing events to ask a station for, one request at a time."""

from collections import deque
from dataclasses import dataclass, field

from catchsort.dashboard.fleet import Station
from catchsort.dashboard.ingest.ledger import Ledger
from catchsort.dashboard.ingest.spans import Spans, size
from catchsort.protocol.history import MAX_RESENT, History, SeqRange

IN_FLIGHT_S = 2
"""How long an announced event gets to arrive by itself."""
FIRST_WAIT_S = 3
LONGEST_WAIT_S = 60


@dataclass
class Chase:
    announced: deque[tuple[float, str, int]] = field(default_factory=deque)
    not_before: float = 0
    wait: float = FIRST_WAIT_S
    asked: SeqRange | None = None
    stream: str | None = None


class Gaps:
    def __init__(self) -> None:
        self._chases: dict[int, Chase] = {}

    def announce(self, station: Station, stream: str, sent: int, now: float) -> None:
        """The station has sent everything up to this number."""
        announced = self._chase(station).announced
        if announced and announced[-1][1] == stream and now - announced[-1][0] < 1:
            announced[-1] = announced[-1][0], stream, max(sent, announced[-1][2])
        else:
            announced.append((now, stream, sent))

    def settle(self, station: Station, history: History, ledger: Ledger) -> None:
        """Give up on what the answer lacks. Numbers are announced only once stored, so it will not come."""
        chase = self._chase(station)
        answered = SeqRange.model_validate(history.model_dump(exclude={"events", "totals"}))
        if answered == chase.asked:
            stream = ledger.stream(station.id, history.stream)
            gone_for_good = not history.events and stream.name != station.stream
            stream.settled.add(*((1, stream.due) if gone_for_good else (history.first, history.last)))
            chase.asked, chase.not_before, chase.wait = None, 0, FIRST_WAIT_S

    def next_request(self, station: Station, ledger: Ledger, now: float, *, up: bool) -> SeqRange | None:
        """Also brings `station.missing` up to date. Newest first, so the current lot is whole soonest."""
        chase = self._chase(station)
        if station.stream is not None and station.stream != chase.stream:
            if chase.stream is not None:  # a database that was out of reach may be back
                current = ledger.stream(station.id, station.stream)
                current.settled = Spans(current.held.runs)
            chase.stream = station.stream
        while chase.announced and now - chase.announced[0][0] >= IN_FLIGHT_S:
            _, name, sent = chase.announced.popleft()
            stream = ledger.stream(station.id, name)
            stream.due = max(stream.due, sent)
            if up and name == station.stream:  # a running station's word undoes a stray, too high number
                stream.due = min(stream.due, station.last_seq)
        streams = sorted(ledger.streams.get(station.id, {}).values(), key=lambda s: s.name == station.stream)
        gaps = [(stream, gap) for stream in streams for gap in stream.settled.gaps(stream.due)]
        station.missing = size(gap for _, gap in gaps)
        if not up:
            chase.not_before, chase.wait = 0, FIRST_WAIT_S
        if not up or not gaps or now < chase.not_before:
            return None
        stream, (_, last) = gaps[-1]
        # Scattered gaps share a request; the repeats between them are dropped.
        nearby = [gap[0] for other, gap in gaps if other is stream and gap[1] > last - MAX_RESENT]
        first = max(min(nearby), last - MAX_RESENT + 1)
        chase.not_before, chase.wait = now + chase.wait, min(2 * chase.wait, LONGEST_WAIT_S)
        chase.asked = SeqRange(station=station.name, stream=stream.name, first=first, last=last)
        return chase.asked

    def _chase(self, station: Station) -> Chase:
        return self._chases.get(station.id) or self._chases.setdefault(station.id, Chase())
