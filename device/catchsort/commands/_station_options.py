"""The flags that override a station's settings file."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from catchsort.settings import Settings

_PATH = click.Path(path_type=Path)
_SETTINGS = {
    "broker": "broker.url",
    "direction": "belt.direction",
    "region": "belt.region",
    "mm_per_px": "belt.mm_per_px",
}

config_option = click.option("--config", type=_PATH, help="The settings file, in TOML.")
source_option = click.option(
    "--source", help="picamera, usb, /dev/videoN, csi, rtsp://..., gst:PIPELINE, a video file or a folder."
)
model_option = click.option(
    "--model", type=_PATH, multiple=True, help="A model file; twice for health and sex. None only counts."
)
broker_option = click.option("--broker", help="mqtt://HOST[:PORT] or mqtts://...; none only stores.")
station_option = click.option("--station", help="This station's name.  [default: the host name]")
state_option = click.option(
    "--state", type=_PATH, help="The folder for events and photos.  [default: ~/.local/state/catchsort]"
)
direction_option = click.option(
    "--direction",
    type=click.Choice(["left", "right", "up", "down"]),
    help="The way animals move in the picture.  [default: learnt]",
)
scene_option = click.option(
    "--scene", type=click.Choice(["belt", "chute", "table"]), help="How animals arrive.  [default: belt]"
)
region_option = click.option(
    "--region", metavar="X,Y,W,H", help="The part of the picture that shows the belt."
)
scale_option = click.option("--mm-per-px", type=float, help="The scale. Lengths are null without it.")


def settings_from(config: Path | None = None, **flags: Any) -> "Settings":
    from catchsort.settings import load_settings

    return load_settings(config, {_SETTINGS.get(name, name): value for name, value in flags.items()})
