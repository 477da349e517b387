"""The parts behind the pages, wired together."""

from pathlib import Path

from catchsort.dashboard.control.commander import Commander
from catchsort.dashboard.control.orders import Orders
from catchsort.dashboard.control.pairings import Pairings
from catchsort.dashboard.database import Database
from catchsort.dashboard.fleet import Fleet, Station
from catchsort.dashboard.ingest.feed import Feed
from catchsort.dashboard.labels import Labels
from catchsort.dashboard.queries.lots import Lot, Lots
from catchsort.settings import BrokerSettings

DATABASE = "dashboard.db"


class Services:
    def __init__(self, broker: BrokerSettings, state: Path) -> None:
        self.database = Database(state / DATABASE)
        self.fleet = Fleet(self.database)
        self.lots = Lots(self.database)
        self.labels = Labels(self.database)
        self.pairings = Pairings(state)
        # A connection of its own, so that a reply never waits behind a backlog of events.
        self.commander = Commander(broker)
        self.orders = Orders(self.commander, self.fleet, self.pairings)
        self.feed = Feed(broker, self.database, self.fleet, self.lots, self.orders)

    def current_lot(self, station: Station) -> Lot:
        return self.lots.named(station.id, station.name, station.lot)
