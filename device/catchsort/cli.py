"""The `catchsort` command: finds its subcommands and turns errors into one line."""

import importlib
import logging
import pkgutil
import sys
from importlib.metadata import entry_points
from typing import Any

import click

from catchsort import commands
from catchsort.core.errors import CatchsortError

HOST_COMMANDS = "catchsort.commands"
NOT_ON_WINDOWS = ("run", "doctor")


class Commands(click.Group):
    """The modules of `catchsort.commands`, and host commands that join through entry points."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*_station_commands(), *entry_points(group=HOST_COMMANDS).names})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command: click.Command | None = None
        if cmd_name in _station_commands():
            command = getattr(importlib.import_module(f"{commands.__name__}.{cmd_name}"), cmd_name)
        else:
            for entry in entry_points(group=HOST_COMMANDS, name=cmd_name):
                command = entry.load()
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader has gone
        except (CatchsortError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except MemoryError as error:
            raise click.ClickException("there is too little memory free for input of this size") from error
        except ModuleNotFoundError as error:
            if ctx.invoked_subcommand in _station_commands():
                raise
            raise click.ClickException(
                f"`{ctx.invoked_subcommand}` needs the train extra ({error.name} is missing): "
                "run pip install '.[train]' in the Catchsort folder, on a host rather than a station"
            ) from error


def _station_commands() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(commands.__path__) if module.name[0] != "_"]


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="catchsort")
@click.pass_context
def main(context: click.Context) -> None:
    """Sort fish and crustaceans by camera: sick or healthy, male or female.

    A station (run, doctor) needs Linux. Every other command is for Windows and macOS too.
    """
    if sys.platform == "win32" and context.invoked_subcommand in NOT_ON_WINDOWS:
        raise click.ClickException(
            f"`{context.invoked_subcommand}` is for a station, which needs Linux; `replay` plays a video here"
        )
    logging.basicConfig(format="%(message)s", level=logging.WARNING)
    for package in ("catchsort", "catchsort_train", "catchsort_export"):
        logging.getLogger(package).setLevel(logging.INFO)
