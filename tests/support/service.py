"""A station's event service on its own, fed by the test in place of a camera."""

import contextlib
import time

from catchsort.protocol.events import Status
from catchsort.sorting.record import Record
from catchsort.station.uplink.service import EventService
from tests.support.mosquitto import wait_for
from tests.support.station import event, settings_for


class Service(EventService):
    """`described` holds the fields of the status that the rest of a station would give."""

    def __init__(self, settings, **described):
        self.name, self.described = settings.station, described
        super().__init__(
            settings,
            lambda: Status(station=self.name, state="online", **self.described),
            monotonic=time.monotonic,
        )

    def count(self, animals, view=None, **changes):
        """Commit some events, and return their ids."""
        events = [event(station=self.name, lot=self.described.get("lot"), **changes) for _ in range(animals)]
        for each in events:
            self.add(Record(each, view=view))
        wait_for(lambda: not self.waiting)
        return [each.id for each in events]

    def deliver(self):
        """Wait until the broker has every event."""
        wait_for(lambda: self._reporter.introduced and self.store.backlog == 0)

    def kill(self):
        """End as in a power cut: the broker gets the last will, and no farewell."""
        self._reporter.finish = lambda: None
        self.link._stopping.set()
        self.link._session._client.socket().shutdown(2)
        wait_for(lambda: not self.link.connected)


@contextlib.contextmanager
def serving(state, url=None, described=None, **settings):
    state.mkdir(exist_ok=True)
    service = Service(settings_for(state, url, **settings), **described or {})
    service.start()
    try:
        yield service
    finally:
        service.stop()
