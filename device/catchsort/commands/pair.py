"""`catchsort pair`: the code that lets a dashboard command this station."""

from pathlib import Path

import click

from catchsort.commands._options import json_option

SERVICE_STATE = Path("/var/lib/catchsort")


@click.command()
@click.option("--state", type=click.Path(path_type=Path), help="The station's state folder.")
@json_option
def pair(state: Path | None, as_json: bool) -> None:
    """Print this station's pairing code, to type once into the dashboard's Set-up page."""
    import json
    import os

    from catchsort.core.errors import SettingsError
    from catchsort.protocol.pairing import show_code, stored_key
    from catchsort.settings import default_state

    state = state or (SERVICE_STATE if os.path.lexists(SERVICE_STATE) else default_state())
    try:
        key = stored_key(state)
    except PermissionError:
        raise SettingsError(f"{state} belongs to the service: run this with sudo") from None
    if key is None:
        raise SettingsError(
            f"{state} has no pairing code: start the station with a broker, or give its --state"
        )
    click.echo(json.dumps({"code": show_code(key)}) if as_json else show_code(key))
