"""`catchsort run`: the station daemon."""

import json
import logging
import shlex
from typing import TYPE_CHECKING, Any

import click

from catchsort.commands import _station_options as options
from catchsort.commands._options import json_option

if TYPE_CHECKING:
    from catchsort.settings import Settings

log = logging.getLogger(__name__)


@click.command()
@options.config_option
@options.source_option
@options.model_option
@options.broker_option
@options.station_option
@options.state_option
@options.scene_option
@options.direction_option
@options.region_option
@options.scale_option
@click.option("--park", is_flag=True, help="Only put the gate at rest, as after a crash.")
@json_option
def run(park: bool, as_json: bool, **flags: Any) -> None:
    """Watch the belt, sort each animal and publish it.

    A video plays at its own rate. At its end the station delivers what is pending and prints its totals.
    """
    settings = options.settings_from(**flags)
    if park:
        _park(settings)
        return

    from catchsort.commands._lines import totals_line
    from catchsort.core.system.process import own_the_process
    from catchsort.station.daemon import Station

    station = Station(settings)
    own_the_process(station.stop)
    with station:
        _introduce(settings, station.camera.name, list(station.pipeline.models.tasks))
        station.run()
    totals = station.events.totals()
    click.echo(json.dumps(totals and totals.model_dump()) if as_json else totals_line(totals))
    if station.events.unsaved:
        raise click.ClickException(f"{station.events.unsaved} events were lost: the disk took none")


def _park(settings: "Settings") -> None:
    import time

    from catchsort.sorting.hardware import open_hardware

    if settings.gate is not None:
        with open_hardware(settings.gate, time.monotonic):
            pass


def _introduce(settings: "Settings", camera: str, tasks: list[str]) -> None:
    job = f"judges {' and '.join(tasks)}" if tasks else "has no model, so it only counts"
    log.info(
        "Station %s watches %s and %s. Events and photos: %s", settings.station, camera, job, settings.state
    )
    if tasks and "health" not in tasks and not settings.lanes.without_health:
        log.warning(
            "With no health model every animal goes to check. To sort anyway, set lanes.without_health"
        )
    if settings.broker is None:
        log.info("No broker is set, so nothing is published")
    else:
        state = shlex.quote(str(settings.state))
        log.info("Broker: %s. Pairing code: run `catchsort pair --state %s`", settings.broker.name, state)
