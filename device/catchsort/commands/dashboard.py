"""`catchsort dashboard`: the operators' web page."""

from pathlib import Path

import click

from catchsort.commands._broker import broker_options, broker_settings


@click.command()
@broker_options
@click.option("--port", type=click.IntRange(0, 65535), default=8080, help="0 takes any free port.")
@click.option("--host", default="127.0.0.1", help="0.0.0.0 serves the network, and needs a password.")
@click.option("--password-file", type=click.Path(path_type=Path), help="Holds the password for logging in.")
@click.option("--name", "names", multiple=True, help="A further host name that the page is opened by.")
@click.option("--state", type=click.Path(path_type=Path), help="Folder for events, photos and labels.")
@click.option("--gpsd", metavar="HOST[:PORT]", help="Record each lot's position from this gpsd.")
def dashboard(
    broker: str | None,
    config: Path | None,
    port: int,
    host: str,
    password_file: Path | None,
    names: tuple[str, ...],
    state: Path | None,
    gpsd: str | None,
) -> None:
    """Serve the operators' web page, for every station on a broker."""
    import signal
    import threading

    from catchsort.core.errors import CatchsortError
    from catchsort.core.system.notify import notify
    from catchsort.dashboard.server import Dashboard
    from catchsort.protocol.mqtt import credential
    from catchsort.settings import default_state

    page = Dashboard(
        broker_settings(broker, config),
        state=state or default_state(),
        host=host,
        port=port,
        password_file=password_file or credential("dashboard-password"),
        names=names,
        gpsd=gpsd,
    )
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with page:
        click.echo(f"Dashboard: {page.url}", err=True)
        notify("READY=1")
        seen = None
        while not stop.wait(1):
            if page.progress is None:
                raise CatchsortError("the web server has failed: see the log above")
            if page.progress != seen:
                seen = page.progress
                notify("WATCHDOG=1")
        notify("STOPPING=1")
