"""`catchsort replay`: the station's pipeline on a recording."""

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
@json_option
def replay(video: Path, as_json: bool, **flags: Any) -> None:
    """Count and judge the animals in a video, as fast as possible.

    It drives no gate, stores nothing and publishes nothing. With --json it prints an event a line.
    """
    from tqdm import tqdm

    from catchsort.cameras.video import read_video
    from catchsort.commands._lines import event_line, totals_line
    from catchsort.core.process import tune_for_pictures
    from catchsort.model.judge import Judge
    from catchsort.protocol.events import counted
    from catchsort.station.replay import replay_frames

    tune_for_pictures()
    settings = options.settings_from(**flags)
    judge = Judge.load(settings.model, threads=settings.threads)
    for warning in judge.warnings:
        click.echo(warning, err=True)
    totals = None
    with tqdm(read_video(video), unit=" frames", disable=None, leave=False, delay=1) as frames:
        for event in replay_frames(frames, judge, settings):
            totals = counted(totals, event)
            with tqdm.external_write_mode():
                click.echo(event.model_dump_json() if as_json else event_line(event))
    click.echo(totals_line(totals), err=as_json)
