"""The `--map` option of every command that reads a data set. It imports only click."""

import click


def _pairs(ctx: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    classes = {}
    for value in values:
        name, equals, ours = value.rpartition("=")
        if not (name and equals and ours):
            raise click.BadParameter(f"{value!r} is not NAME=CLASS, such as 'White spot=sick'")
        classes[name] = ours
    return classes


map_option = click.option(
    "--map",
    "classes",
    metavar="NAME=CLASS",
    multiple=True,
    callback=_pairs,
    help="Read a folder or label NAME (* matches anything) as healthy, sick, male, female, unknown, "
    "or a class of a further task. May be repeated.",
)
