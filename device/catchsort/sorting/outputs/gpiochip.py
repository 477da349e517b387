"""gpiozero on a board that is not a Raspberry Pi, such as a Jetson."""

from collections.abc import Iterator

from gpiozero.pins import PinInfo
from gpiozero.pins.lgpio import LGPIOFactory


class ChipFactory(LGPIOFactory):  # type: ignore[misc]
    """Pins are line numbers of /dev/gpiochipN. The base class would look them up in a Pi's header."""

    def _get_board_info(self) -> "ChipFactory":
        return self

    def find_pin(self, line: int) -> Iterator[tuple[None, PinInfo]]:
        yield None, PinInfo(line, f"GPIO{line}", frozenset({line}), "", 1, 1, frozenset({"gpio"}))
