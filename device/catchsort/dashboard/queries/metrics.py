"""The fleet's figures for Prometheus."""

from collections.abc import Iterator
from typing import get_args

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from catchsort.dashboard.alarms.log import TITLES
from catchsort.dashboard.fleet import State, Station
from catchsort.dashboard.services import Services

GAUGES = {
    "animals_per_minute": "Animals in the last minute.",
    "missing_events": "Events that are being asked for again.",
    "last_heard_timestamp_seconds": "When the station last gave a sign of life.",
    "lot_animals": "Animals in the current lot.",
    "lot_sick_share": "The current lot's sick share, corrected for the model's errors.",
    "lot_sick_share_low": "The lower end of its 95% interval.",
    "lot_sick_share_high": "The upper end of its 95% interval.",
    "sick_alarm": "1 while the sick share is credibly above the station's level.",
    "rise_alarm": "1 while clearly more animals are called sick than before.",
    "misses_alarm": "1 while the model is known to pass more sick animals than it promised.",
    "blind_alarm": "1 while the camera gives no usable picture.",
    "not_sorting_alarm": "1 while a fault keeps the gate at rest.",
    "clash_alarm": "1 while two stations share this name.",
    "quiet_alarm": "1 while the station is offline or silent, unless it was shut down.",
    "backlog_events": "Events that the station has not yet delivered.",
    "frames_per_second": "The camera's frame rate.",
    "temperature_celsius": "The board's temperature.",
}


class FleetMetrics(Collector):
    def __init__(self, services: Services) -> None:
        self._services = services

    def collect(self) -> Iterator[Metric]:
        yield from self._counters()
        fleet, feed = self._services.fleet, self._services.feed
        states = GaugeMetricFamily("catchsort_station_state", "1 for its state.", labels=["station", "state"])
        gauges = [GaugeMetricFamily(f"catchsort_{n}", text, labels=["station"]) for n, text in GAUGES.items()]
        for station in fleet.shown():
            for state in get_args(State):
                states.add_metric([station.name, state], state == fleet.condition(station).state)
            values = self._values(station)
            for name, gauge in zip(GAUGES, gauges, strict=True):
                if (value := values.get(name)) is not None:
                    gauge.add_metric([station.name], value)
        yield from (states, *gauges)
        yield GaugeMetricFamily("catchsort_broker_connected", "1 while connected.", feed.link.up.is_set())
        for name, count in list(feed.counts.items()):
            yield CounterMetricFamily(f"catchsort_{name}_messages", f"Messages that were {name}.", count)

    def _counters(self) -> Iterator[Metric]:
        families = {
            kind: CounterMetricFamily(
                f"catchsort_animals_by_{kind}", "Over all lots.", labels=["station", kind]
            )
            for kind in ("health", "sex", "lane")
        }
        further = CounterMetricFamily(
            "catchsort_animals_by_class",
            "Of further tasks, over all lots.",
            labels=["station", "task", "class"],
        )
        for station, kind, value, count in self._services.database.rows(
            "SELECT stations.name, kind, value, sum(n) FROM tallies JOIN lots ON lots.id = tallies.lot"
            " JOIN stations ON stations.id = lots.station"
            " WHERE kind IN ('health', 'sex', 'lane') OR kind LIKE 'task %' GROUP BY 1, 2, 3"
        ):
            if kind in families:
                families[kind].add_metric([station, value], count)
            else:
                further.add_metric([station, kind.removeprefix("task "), value], count)
        yield from (*families.values(), further)

    def _values(self, station: Station) -> dict[str, float | None]:
        lot = self._services.current_lot(station)
        values: dict[str, float | None] = {
            "animals_per_minute": station.per_minute,
            "missing_events": station.missing,
            "last_heard_timestamp_seconds": station.heard,
            "lot_animals": lot.total,
        }
        if lot.share is not None:
            names = "lot_sick_share", "lot_sick_share_low", "lot_sick_share_high"
            values |= zip(names, lot.share, strict=True)
        if station.alarm is not None:
            values |= {f"{kind}_alarm": getattr(station.alarm, kind) for kind in TITLES}
        if (status := station.status) is not None and self._services.fleet.condition(station).up:
            values |= {
                "backlog_events": status.backlog,
                "frames_per_second": status.fps,
                "temperature_celsius": status.temperature_c,
            }
        return values
