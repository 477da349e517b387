"""`catchsort doctor`."""

import contextlib
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from catchsort.commands import _station_options as options
from catchsort.commands._options import json_option


@click.command()
@options.config_option
@options.source_option
@options.model_option
@options.broker_option
@options.station_option
@options.state_option
@options.region_option
@options.scale_option
@click.option(
    "--picture", type=Path, default="catchsort-doctor.jpg", help="Where to save what the camera sees."
)
@click.option("--fire", is_flag=True, help="Open each lane of the gate once. Keep hands clear.")
@json_option
def doctor(config: Path | None, picture: Path, fire: bool, as_json: bool, **flags: Any) -> None:
    """Check a station's set-up, and say how to fix each failure.

    Without --config it checks the installed station, if there is one. The exit status is 1 if a check fails.
    """
    from catchsort.doctor.camera import save_picture
    from catchsort.doctor.checkup import Checkup
    from catchsort.doctor.service_user import as_service_user
    from catchsort.settings import SYSTEM_SETTINGS

    config = config or (SYSTEM_SETTINGS if SYSTEM_SETTINGS.exists() else None)
    installed = config == SYSTEM_SETTINGS
    findings = []
    with as_service_user(SYSTEM_SETTINGS.with_name("credentials")) if installed else contextlib.nullcontext():
        checkup = Checkup(options.settings_from(config, **flags), fire=fire)
        for finding in checkup:
            findings.append(finding)
            if not as_json:
                click.echo(finding)
    saved = None
    if checkup.look.frame is not None:
        save_picture(checkup.look, picture)
        saved = str(picture.absolute())
    ok = all(finding.result != "failed" for finding in findings)
    if as_json:
        click.echo(json.dumps({"ok": ok, "picture": saved, "checks": [asdict(each) for each in findings]}))
    elif saved:
        click.echo(f"\nWhat the station sees: {saved}")
    sys.exit(int(not ok))
