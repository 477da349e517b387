"""`catchsort doctor`."""

import contextlib
import json
import sys
import traceback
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
@click.option(
    "--report",
    type=Path,
    help="Save a ZIP of findings, versions, logs and video, without secrets.",
)
@json_option
def doctor(
    config: Path | None, picture: Path, fire: bool, report: Path | None, as_json: bool, **flags: Any
) -> None:
    """Check a station's set-up, and say how to fix each failure.

    Without --config it checks the installed station, if there is one. The exit status is 1 if a check fails.
    """
    from catchsort.core.errors import CatchsortError
    from catchsort.doctor.camera import save_picture
    from catchsort.doctor.checkup import Checkup
    from catchsort.doctor.finding import Finding
    from catchsort.doctor.report import Clip, write_report
    from catchsort.doctor.service_user import as_service_user
    from catchsort.settings import SYSTEM_SETTINGS

    config = config or (SYSTEM_SETTINGS if SYSTEM_SETTINGS.exists() else None)
    credentials = SYSTEM_SETTINGS.with_name("credentials")
    findings: list[Finding] = []
    settings, clip = None, Clip()
    try:
        with as_service_user(credentials) if config == SYSTEM_SETTINGS else contextlib.nullcontext():
            settings = options.settings_from(config, **flags)
            checkup = Checkup(settings, fire=fire, film=clip.see if report else None)
            for finding in checkup:
                findings.append(finding)
                if not as_json:
                    click.echo(finding)
    except Exception as error:
        cause = str(error) if isinstance(error, CatchsortError) else traceback.format_exc()
        findings.append(Finding("doctor", "failed", cause))
        raise
    finally:
        if report:
            write_report(report, findings, settings, clip, credentials)
            click.echo(f"\nReport: {report.absolute()}", err=True)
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
