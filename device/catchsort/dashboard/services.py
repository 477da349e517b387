"""The parts behind the pages, wired together."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from catchsort.dashboard.alarms.phones import Phones
from catchsort.dashboard.alarms.watch import Watch
from catchsort.dashboard.control.commander import Commander
from catchsort.dashboard.control.orders import Orders
from catchsort.dashboard.control.pairings import Pairings
from catchsort.dashboard.database import Database
from catchsort.dashboard.fleet import Fleet, Station
from catchsort.dashboard.gps import Gps
from catchsort.dashboard.ingest.feed import Feed
from catchsort.dashboard.labelling.dataset import Dataset
from catchsort.dashboard.labelling.labels import Labels
from catchsort.dashboard.labelling.queues import Queues
from catchsort.dashboard.labelling.suspects import Suspects
from catchsort.dashboard.labelling.tasks import Tasks
from catchsort.dashboard.logbook import Logbook
from catchsort.dashboard.photos import Photos
from catchsort.dashboard.queries.animals import Animals
from catchsort.dashboard.queries.lot import Lot
from catchsort.dashboard.queries.lots import Lots
from catchsort.dashboard.queries.sizes import Sizes
from catchsort.dashboard.teaching.teacher import Teacher
from catchsort.protocol.link import Link
from catchsort.settings import BrokerSettings

DATABASE = "dashboard.db"


class Services:
    def __init__(self, broker: BrokerSettings, state: Path, gpsd: str | None = None) -> None:
        self.state = state
        self.gps = None if gpsd is None else Gps(gpsd)
        database = self.database = Database(state / DATABASE)
        self.fleet = Fleet(database)
        self.lots = Lots(database)
        self.sizes = Sizes(database)
        self.animals = Animals(database)
        self.logbook = Logbook(database)
        self.photos = Photos(database)

        self.tasks = Tasks(database)
        self.labels = Labels(database, self.tasks)
        self.queues = Queues(database)
        self.suspects = Suspects(database)
        self.dataset = Dataset(database, self.photos, self.tasks)
        self.teacher = Teacher(state, self.dataset, self.suspects)

        self.pairings = Pairings(state)
        # A connection of its own, so that a reply never waits behind a backlog of events.
        self.commander = Commander(broker)
        self.orders = Orders(self.commander, self.fleet, self.pairings)

        link = Link(broker)
        self.phones = Phones(state, database, self.photos)
        self.alarms = Watch(database, self.fleet, self.lots, self.phones, link)
        self.feed = Feed(link, database, self.fleet, self.gps, self._each_round)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Runs the parts that have threads."""
        with contextlib.ExitStack() as stack:
            stack.callback(self.database.close)
            stack.callback(self.teacher.stop)
            for part in (self.commander.link, self.phones, self.gps, self.feed):
                if part is not None:
                    part.start()
                    stack.callback(part.stop)
            yield

    def current_lot(self, station: Station) -> Lot:
        return self.lots.named(station.id, station.name, station.lot)

    def _each_round(self) -> None:
        self.alarms.check()
        for station in self.fleet.shown():
            self.orders.catch_up(station)
