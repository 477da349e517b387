"""`catchsort install`: puts a model on a running station, or takes it back."""

from pathlib import Path

import click

from catchsort.commands._broker import broker_options, broker_settings
from catchsort.commands._options import json_option

CONNECT_S = 10


@click.command()
@click.argument("model", type=click.Path(exists=True, dir_okay=False, path_type=Path), required=False)
@click.option("--station", required=True, help="The station's name.")
@broker_options
@click.option("--code", envvar="CATCHSORT_CODE", show_envvar=True, help="The station's pairing code.")
@click.option(
    "--state", type=click.Path(path_type=Path), help="A dashboard's or station's folder with the code."
)
@click.option("--drop-tasks", is_flag=True, help="Accept that the station stops judging a task.")
@click.option("--roll-back", is_flag=True, help="Go back to the model before, instead of installing one.")
@json_option
def install(
    model: Path | None,
    station: str,
    broker: str | None,
    config: Path | None,
    code: str | None,
    state: Path | None,
    drop_tasks: bool,
    roll_back: bool,
    as_json: bool,
) -> None:
    """Send MODEL to a running station, which checks it and switches between two animals.

    Until the switch, Ctrl-C leaves the station as it was.
    """
    from tqdm import tqdm

    from catchsort.dashboard.control.channel import CommandError, NeedsConfirming, read_model
    from catchsort.dashboard.control.commander import Commander
    from catchsort.protocol.commands import InstallModel, RollBack

    if roll_back == (model is not None):
        raise click.UsageError("give either a MODEL or --roll-back")
    commander = Commander(broker_settings(broker, config))
    channel = commander.channel(station, _key(station, code, state))
    commander.link.start()
    try:
        if not commander.link.up.wait(CONNECT_S):
            raise CommandError(commander.link.fault or f"{commander.link.name} does not answer")
        request: InstallModel | RollBack = RollBack(drop_tasks=drop_tasks)
        if model is not None:
            with (
                model.open("rb") as file,
                tqdm(total=model.stat().st_size, unit="B", unit_scale=True, disable=None, leave=False) as bar,
            ):
                sha256 = channel.upload(read_model(file), lambda held: bar.update(held - bar.n))
            request = InstallModel(sha256=sha256, name=model.name[:200], drop_tasks=drop_tasks)
        reply = channel.change_model(request)
    except NeedsConfirming as question:
        raise CommandError(f"{question} If that is meant, add --drop-tasks.") from None
    finally:
        commander.link.stop()
    assert reply.models is not None
    used = [f"{each.name} ({each.id}) for {' and '.join(each.tasks)}" for each in reply.models.current]
    click.echo(
        reply.models.model_dump_json() if as_json else f"{station} uses {', '.join(used) or 'no model'}"
    )


def _key(station: str, code: str | None, state: Path | None) -> str:
    import sys

    from catchsort.dashboard.control.pairings import Pairings
    from catchsort.protocol.pairing import read_code
    from catchsort.settings import default_state

    if code is not None:
        return read_code(code)
    pairings = Pairings(state or default_state())
    if key := pairings.key(station) or pairings.local_key():
        return key
    if not sys.stdin.isatty():
        raise click.UsageError(f"give --code: `catchsort pair` on {station} prints it")
    return read_code(click.prompt(f"Pairing code (`catchsort pair` on {station} prints it)", err=True))
