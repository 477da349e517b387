"""`catchsort replay`: the station's pipeline on a recording."""

import contextlib
import json
from pathlib import Path
from typing import Any

import click

from catchsort.commands import _station_options as options
from catchsort.commands._options import json_option


@click.command()
@click.argument("video", type=click.Path(path_type=Path))
@options.model_option
@options.scene_option
@options.direction_option
@options.region_option
@options.scale_option
@options.config_option
@click.option(
    "--gate-log",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write each movement of the settings' gate to this file, as a line of JSON.",
)
@json_option
def replay(video: Path, gate_log: Path | None, as_json: bool, **flags: Any) -> None:
    """Count and judge the animals in a video, as fast as possible.

    Lanes are those that the settings' gate would give, but no pin moves, and nothing is stored or published.
    With --json it prints an event a line.
    """
    from tqdm import tqdm

    from catchsort import api
    from catchsort.commands._lines import event_line, totals_line
    from catchsort.core.system.process import tune_for_pictures
    from catchsort.protocol.events import counted

    if gate_log and options.settings_from(**flags).gate is None:
        raise click.ClickException("--gate-log needs a gate: give --config with a [gate] table")
    if (
        gate_log
        and gate_log.exists()
        and any(map(gate_log.samefile, filter(Path.exists, _inputs(video, flags))))
    ):
        raise click.ClickException(f"--gate-log would overwrite {gate_log}, which this command reads")
    tune_for_pictures()
    totals = None
    with (
        gate_log.open("w", encoding="utf-8") if gate_log else contextlib.nullcontext() as log,
        tqdm(unit=" s", bar_format="{n:.0f} s of video", disable=None, leave=False, delay=1) as bar,
    ):
        events = api.replay(
            video,
            moved=(lambda movement: print(json.dumps(vars(movement)), file=log)) if log else None,
            progress=lambda seconds: bar.update(seconds - bar.n),
            **flags,
        )
        for event in events:
            totals = counted(totals, event)
            with tqdm.external_write_mode():
                click.echo(event.model_dump_json() if as_json else event_line(event))
    click.echo(totals_line(totals), err=as_json)


def _inputs(video: Path, flags: dict[str, Any]) -> list[Path]:
    return [path for path in (video, flags["config"], *flags["model"]) if path is not None]
