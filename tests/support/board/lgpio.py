"""A stand-in for lgpio on a Pi 5, to put on a process's path under the real gpiozero.

As the real one does, it changes to LG_WD on import and makes its pipe there, and a line keeps its level
after its process has died. The levels are files in the folder FAKE_LINES, named CHIP.LINE.
"""

import os
from pathlib import Path

CHIPS = {0: "gpio-brcmstb@107d508500", 4: "gpio-brcmstb@107d517c20", 15: "pinctrl-rp1"}
LINES = 54
SET_PULL_UP, SET_PULL_DOWN, SET_PULL_NONE = 32, 64, 128
RISING_EDGE, FALLING_EDGE, BOTH_EDGES = 1, 2, 3
IS_OUTPUT = 2

os.chdir(os.environ.get("LG_WD", "."))
Path(".lgd-nfy0").touch()
_outputs = set()


class error(Exception):
    pass


def _line(handle, line):
    if line >= LINES:
        raise error("bad GPIO number")
    return Path(os.environ["FAKE_LINES"], f"{handle}.{line}")


def gpiochip_open(number):
    if number not in CHIPS:
        raise error("can not open gpiochip")
    return number


def gpiochip_close(handle):
    pass


def gpio_get_chip_info(handle):
    return [0, LINES, f"gpiochip{handle}", CHIPS[handle]]


def gpio_claim_input(handle, line, flags=0):
    _outputs.discard((handle, line))
    gpio_write(handle, line, 0)  # the driver's pull-down


def gpio_claim_output(handle, line, level=0):
    _outputs.add((handle, line))
    gpio_write(handle, line, level)


def gpio_get_mode(handle, line):
    return IS_OUTPUT * ((handle, line) in _outputs)


def gpio_write(handle, line, level):
    _line(handle, line).write_text(str(int(level)))


def gpio_read(handle, line):
    return int(_line(handle, line).read_text())
