"""Chooses the GPIO chip that gpiozero drives.

gpiozero itself opens only chip 0 or 4, and before 2.0.1.post1 ignores a chip that it is given. A Pi 5's
kernels have given the header's chip several numbers.
"""

import os
from collections.abc import Iterator
from typing import Any

HEADER_LABELS = ("pinctrl-rp1", "pinctrl-bcm")
MOST_CHIPS = 64


def open_chip(chip: int | None) -> Any:
    """gpiozero's pin factory for /dev/gpiochipN, or for a Pi's header. None lets gpiozero choose."""
    header = _header_chip() if chip is None else None
    if chip is None and header is None:
        return None
    import lgpio  # type: ignore[import-not-found,import-untyped,unused-ignore]
    from gpiozero.pins import PinInfo
    from gpiozero.pins.lgpio import LGPIOFactory, LGPIOPin

    class HeaderFactory(LGPIOFactory):  # type: ignore[misc]
        def __init__(self, number: int | None) -> None:
            super(LGPIOFactory, self).__init__()
            self._handle, self._chip, self.pin_class = lgpio.gpiochip_open(number), number, LGPIOPin

    class LineFactory(HeaderFactory):
        """Pins are the chip's line numbers. The base class would look them up in a Pi's header."""

        def _get_board_info(self) -> "LineFactory":
            return self

        def find_pin(self, line: int) -> Iterator[tuple[None, PinInfo]]:
            yield None, PinInfo(line, f"GPIO{line}", frozenset({line}), "", 1, 1, frozenset({"gpio"}))

    return HeaderFactory(header) if chip is None else LineFactory(chip)


def _header_chip() -> int | None:
    if os.environ.get("GPIOZERO_PIN_FACTORY", "lgpio").lower() != "lgpio":
        return None
    try:
        import lgpio
    except ImportError:
        return None
    for number in range(MOST_CHIPS):
        try:
            handle = lgpio.gpiochip_open(number)
        except lgpio.error:
            continue
        _status, _lines, _name, label = lgpio.gpio_get_chip_info(handle)
        lgpio.gpiochip_close(handle)
        if label.startswith(HEADER_LABELS):
            return number
    return None
