"""How the commands that talk to stations are told of the broker."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from catchsort.settings import BrokerSettings

Function = TypeVar("Function", bound=Callable[..., Any])


def broker_options(function: Function) -> Function:
    config = click.option(
        "--config", type=click.Path(path_type=Path), help="Settings whose [broker] table gives user and TLS."
    )
    return click.option("--broker", metavar="URL", help="Such as mqtt://localhost.")(config(function))


def broker_settings(url: str | None, config: Path | None) -> "BrokerSettings":
    from catchsort.settings import load_settings

    broker = load_settings(config, {"broker.url": url}).broker
    if broker is None:
        raise click.UsageError("give --broker URL, such as mqtt://localhost")
    return broker
