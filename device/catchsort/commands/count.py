"""`catchsort count`: every animal in a photo of a tray."""

import json
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import click

from catchsort.commands import _station_options as options
from catchsort.commands._options import json_option
from catchsort.core.errors import PhotoError

if TYPE_CHECKING:
    from catchsort.trays import Tray, TrayAnimal

_ADVICE = {
    "clump": "in a heap: spread them out for an exact count",
    "partly seen": "cut off by the photo's edge",
}


@click.command()
@click.argument("photos", nargs=-1, required=True, type=Path)
@options.model_option
@options.scale_option
@options.config_option
@click.option("--out", type=Path, default="counted", help="The folder for pictures of what was found.")
@click.option("--no-pictures", is_flag=True, help="Draw no pictures.")
@json_option
def count(photos: tuple[Path, ...], out: Path, no_pictures: bool, as_json: bool, **flags: Any) -> None:
    """Count, measure and judge the animals in photos of a tray, or in folders of photos.

    With --json it prints a line for each animal. A file that cannot be read is named, the others go on,
    and the exit status is 1.
    """
    from catchsort.commands._pictures import save_picture
    from catchsort.core.system.process import tune_for_pictures
    from catchsort.core.system.threads import map_in_threads
    from catchsort.model.judge import Judge
    from catchsort.trays import count_tray

    tune_for_pictures()
    settings = options.settings_from(**flags)
    judge = Judge.load(settings.model)
    for warning in judge.warnings:
        click.echo(warning, err=True)
    paths, problems = _find_photos(photos, out)

    def count_one(path: Path) -> tuple["Tray | None", Path | None]:
        tray = picture = None
        try:
            # The settings' own scale is that of the station's camera, not of these photos.
            tray = count_tray(path, judge, settings, flags["mm_per_px"])
            picture = None if no_pictures else save_picture(tray.draw(), path, out, ".jpg")
        except PhotoError as error:
            problems.append(str(error))
        except OSError as error:
            problems.append(f"{path}: its picture was not saved in {out} ({error.strerror}); choose --out")
        return tray, picture

    counts = []
    for path, (tray, picture) in zip(paths, map_in_threads(count_one, paths), strict=True):
        if tray is None:
            continue
        counts.append(len(tray.animals))
        source = {"file": str(path), "picture": picture and str(picture)}
        click.echo(f"{path}: {_summary(tray.animals)}" + (f" -> {picture}" if picture else ""), err=as_json)
        for found, record in zip(tray.animals, tray.records(), strict=True):
            if as_json:
                click.echo(json.dumps(source | record))
            elif judge.models or flags["mm_per_px"]:
                click.echo(f"{record['number']:>5}  {_details(found)}")
    if len(counts) > 1:
        click.echo(f"{_animals(sum(counts))} in {len(counts)} photos", err=as_json)
    for problem in problems:
        click.echo(f"Error: {problem}", err=True)
    sys.exit(int(bool(problems)))


def _find_photos(given: Sequence[Path], out: Path) -> tuple[list[Path], list[str]]:
    """Each photo once, without the pictures of an earlier run; and what is wrong with the folders."""
    from catchsort.commands._pictures import is_saved_picture
    from catchsort.data.photos import find_photos

    paths: dict[Path, Path] = {}
    problems = []
    for place in given:
        found = [place]
        if place.is_dir():
            found = [path for path in find_photos(place) if not is_saved_picture(path, out)]
        if not found:
            problems.append(f"{place}: no photos in this folder")
        paths |= {path.resolve(): path for path in found if not path.name.startswith("._")}
    return list(paths.values()), problems


def _animals(number: int) -> str:
    return "1 animal" if number == 1 else f"{number} animals"


def _summary(animals: Sequence["TrayAnimal"]) -> str:
    parts = [_animals(len(animals))]
    lanes = Counter(found.choice.lane for found in animals if found.choice)
    parts.append(", ".join(f"{number} to {lane}" for lane, number in sorted(lanes.items())))
    if lengths := [found.size.length_mm for found in animals if found.size.length_mm]:
        weights = [found.size.weight_g for found in animals if found.size.weight_g]
        weight = f" and {fmean(weights):.1f} g" if weights else ""
        parts.append(f"{len(lengths)} measured, on average {fmean(lengths):.0f} mm{weight}")
    doubts = Counter(found.animal.doubt for found in animals if found.animal.doubt)
    parts += [f"{number} {_ADVICE[doubt]}" for doubt, number in sorted(doubts.items())]
    mark = "[demo] " if any(found.verdict.demo for found in animals) else ""
    return mark + "; ".join(filter(None, parts))


def _details(found: "TrayAnimal") -> str:
    size, choice = found.size, found.choice
    parts = [f"{task} {call.label}" for task, call in found.verdict.calls.items()]
    if size.length_mm:
        parts.insert(0, f"{size.length_mm:.0f} mm" + (f", {size.weight_g:.1f} g" if size.weight_g else ""))
    if choice:
        parts.append(f"lane {choice.lane}" + (f" ({choice.reason})" if choice.reason else ""))
    return ", ".join(parts) or f"not measured ({found.animal.doubt or 'unclear outline'})"
