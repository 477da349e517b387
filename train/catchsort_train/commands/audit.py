"""`catchsort audit`."""

import json
from pathlib import Path

import click

from catchsort.commands._options import json_option
from catchsort.data.options import map_option


@click.command()
@click.argument("data", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The page that shows the findings.  [default: audit.html; none with --json]",
)
@click.option(
    "--task",
    "tasks",
    metavar="COLUMN",
    multiple=True,
    help="Also check the labels of this column or level of folders. May be repeated.",
)
@map_option
@json_option
def audit(
    data: tuple[Path, ...], out: Path | None, tasks: tuple[str, ...], classes: dict[str, str], as_json: bool
) -> None:
    """Find copies, label conflicts and shortcuts in a data set."""
    from catchsort.data.datasets import read_datasets
    from catchsort_train.audit.findings import NO_LABELS, audit_samples

    page = out or (None if as_json else Path("audit.html"))
    if page:
        page.parent.mkdir(parents=True, exist_ok=True)
    samples = read_datasets(data, classes, tasks=dict.fromkeys(tasks, ()), strict=False)
    findings = audit_samples(samples, tasks)
    if as_json and not findings.labelled:
        click.echo(NO_LABELS, err=True)
    for error in findings.unreadable.values():
        click.echo(error, err=True)
    click.echo(json.dumps(findings.as_json()) if as_json else "\n".join(findings.summary()))
    if page:
        findings.write_page(page)
        click.echo(f"Wrote {page}", err=True)
    if findings.unreadable:
        raise SystemExit(1)
