"""Runs Catchsort beside its peers on one core, and writes the table in docs/performance.md.

    python -m benchmarks.compare [GROUP]...

With no group, all run. Rows that are not measured again keep their figures.
"""

import importlib
import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from benchmarks.measure import CACHE, PROJECT, log
from catchsort.model import DEMO_MODEL

if TYPE_CHECKING:
    from benchmarks.workbench import Row

GROUPS = {
    "station": "station.whole",
    "counting": "station.counting",
    "clips": "station.clips",
    "sorting": "station.top_rate",
    "convnext": "models.convnext",
    "fast": "models.fast",
    "classify": "commands.classify",
    "count": "commands.count",
    "train": "training.train",
    "ready": "station.ready",
    "help": "commands.help_page",
}
NEED_DATA = {"clips", "convnext", "fast", "classify", "count", "train"}
HEADER = "| work | against | Catchsort | peer | result | target | met | check |\n" + "|---" * 8 + "|\n"
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def as_line(row: "Row") -> str:
    met = {True: "yes", False: "**no**", None: ""}[row.met]
    cells = [row.work, row.against, row.ours, row.theirs, row.result, row.target, met, row.check]
    return f"| {' | '.join(cells)} |"


def write_row(page: Path, row: "Row") -> None:
    """Replaces the table's row for the same work, or adds one."""
    before, rest = page.read_text().split(HEADER)
    table, after = f"\n{rest}".split("\n\n", 1)
    lines = {line.split(" | ")[0]: line for line in table.split("\n") if line} | {
        f"| {row.work}": as_line(row)
    }
    page.write_text(before + HEADER + "\n".join(lines.values()) + "\n\n" + after)


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("groups", nargs=-1, type=click.Choice(list(GROUPS)))
@click.option(
    "--model", type=FILE, default=DEMO_MODEL, show_default="the demo model", help="For drawn crayfish."
)
@click.option("--data", type=Path, default=PROJECT.parent / "shared" / "data", help="With shrimp/ in it.")
@click.option(
    "--runs", type=Path, default=CACHE / "runs", help="Keeps trained networks. Empty it to retrain."
)
@click.option("--seconds", type=click.IntRange(2), default=20, help="Of simulated belt.")
@click.option("--epochs", type=click.IntRange(1), help="For both sides of `train`; by default the recipe's.")
@click.option("--core", type=int, default=max(os.sched_getaffinity(0)), help="The one core to use.")
@click.option("--write/--no-write", default=True, help="Whether to put the rows in the docs.")
def main(groups: tuple[str, ...], core: int, write: bool, **inputs: Any) -> None:
    # Before numpy and OpenCV load, since they size their thread pools then.
    os.sched_setaffinity(0, {core})
    os.environ.update(OMP_NUM_THREADS="1", OPENCV_FFMPEG_THREADS="1", OPENCV_FOR_THREADS_NUM="1")
    from benchmarks.workbench import Workbench

    print(HEADER, end="")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Workbench(scratch=Path(scratch), **inputs)
        bench.exports.mkdir(parents=True, exist_ok=True)
        for group in groups or GROUPS:
            if group in NEED_DATA and not (bench.data / "shrimp").is_dir():
                log(f"{group}: not measured, because {bench.data} has no shrimp photos")
                continue
            module, function = GROUPS[group].split(".")
            for row in getattr(importlib.import_module(f"benchmarks.rows.{module}"), function)(bench):
                print(as_line(row), flush=True)
                if write:
                    write_row(PROJECT / "docs" / "performance.md", row)


if __name__ == "__main__":
    main()
