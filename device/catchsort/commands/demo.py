"""`catchsort demo`: the whole product on one machine."""

import contextlib
import logging
import os
import sys
from pathlib import Path

import click

from catchsort.commands._options import json_option

log = logging.getLogger(__name__)


@click.command()
@click.option("--scene", type=click.Choice(["belt", "table"]), default="belt", help="How the animals arrive.")
@click.option(
    "--seconds", type=click.FloatRange(0, 1e7), help="Stop after about this long.  [default: at Ctrl-C]"
)
@click.option(
    "--port", type=click.IntRange(0, 65535), help="Of the dashboard.  [default: 8080, or any free one]"
)
@click.option(
    "--browser/--no-browser", default=True, help="Open the dashboard, when run from a desktop's terminal."
)
@json_option
def demo(scene: str, seconds: float | None, port: int | None, browser: bool, as_json: bool) -> None:
    """Sort drawn crayfish on a simulated belt or table.

    The verdicts are printed as they arrive over MQTT, and shown on the dashboard.
    """
    import tempfile
    import threading
    import webbrowser

    from catchsort.commands._lines import event_line, totals_line
    from catchsort.core.system.process import own_the_process
    from catchsort.demo.broker import embedded_broker
    from catchsort.demo.station import LOT, demo_station, listening, paired_dashboard
    from catchsort.protocol.events import AnimalEvent

    def show(event: AnimalEvent) -> None:
        try:
            click.echo(event.model_dump_json() if as_json else event_line(event))
        except BrokenPipeError:
            station.stop()

    with contextlib.ExitStack() as stack:
        state = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="catchsort-demo-")))
        broker = stack.enter_context(embedded_broker())
        station = demo_station(broker, state, seconds, table=scene == "table")
        own_the_process(station.stop)
        stack.enter_context(listening(broker, show))
        stack.enter_context(station)
        station.controls.set_lot(LOT)
        page = paired_dashboard(stack, broker, state, port)
        log.info("Demo: drawn crayfish, a demo model and a simulated gate. Ctrl-C stops it.")
        log.info("Dashboard: %s   Broker: %s", page.url, broker.url)
        if scene == "table":
            log.info("For the screen beside the table, press Show the lane.")
        if browser and _at_a_desktop():
            threading.Thread(target=webbrowser.open, args=(page.url,), daemon=True).start()
        station.run()
    click.echo(totals_line(station.events.totals()), err=as_json)


def _at_a_desktop() -> bool:
    """Without a display, `webbrowser` would start a text browser on top of the verdicts."""
    display = sys.platform == "darwin" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return sys.stdout.isatty() and bool(display)
