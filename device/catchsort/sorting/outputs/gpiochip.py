"""Chooses the GPIO chip that gpiozero drives."""

from collections.abc import Iterator
from typing import Any


def open_chip(chip: int | None) -> Any:
    """gpiozero's pin factory for /dev/gpiochipN. None lets gpiozero choose."""
    if chip is None:
        return None
    from gpiozero.pins import PinInfo
    from gpiozero.pins.lgpio import LGPIOFactory

    class ChipFactory(LGPIOFactory):  # type: ignore[misc]
        """Pins are the chip's line numbers. The base class would look them up in a Pi's header."""

        def _get_board_info(self) -> "ChipFactory":
            return self

        def find_pin(self, line: int) -> Iterator[tuple[None, PinInfo]]:
            yield None, PinInfo(line, f"GPIO{line}", frozenset({line}), "", 1, 1, frozenset({"gpio"}))

    return ChipFactory(chip)
