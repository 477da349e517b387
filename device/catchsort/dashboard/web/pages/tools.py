"""Addresses for programs. They only read, and take the password by HTTP basic authentication."""

from flask import Blueprint, Response, abort
from flask.typing import ResponseReturnValue
from prometheus_client import generate_latest

from catchsort.dashboard.fleet import Station
from catchsort.dashboard.queries.metrics import FleetMetrics
from catchsort.dashboard.web.context import services
from catchsort.protocol.schemas import PAYLOADS, schema

pages = Blueprint("tools", __name__)


@pages.get("/metrics")
def metrics() -> ResponseReturnValue:
    text = generate_latest(FleetMetrics(services()))
    return Response(text, content_type="text/plain; version=0.0.4; charset=utf-8")


@pages.get("/api/stations")
def stations() -> ResponseReturnValue:
    return [_summary(station) for station in services().fleet.shown()]


@pages.get("/schemas/<name>.json")
def schemas(name: str) -> ResponseReturnValue:
    return schema(name) if name in PAYLOADS else abort(404, f"The schemas are {', '.join(PAYLOADS)}.")


def _summary(station: Station) -> dict[str, object]:
    condition, lot = services().fleet.condition(station), services().current_lot(station)
    return {
        "station": station.name,
        "state": condition.state,
        "reason": condition.reason,
        "lot": station.lot,
        "total": lot.total,
        **{kind: dict(lot.tallies[kind]) for kind in ("health", "sex", "lane")},
        "tasks": {task: dict(counts) for task in lot.tasks[2:] if (counts := lot.verdicts(task))},
        "sick_share": lot.share and lot.share._asdict(),
        "per_minute": station.per_minute,
        "missing": station.missing,
        "alarm": station.alarm and station.alarm.message,
    }
