"""Opens what the settings name for a gate: pins, a PLC, and whatever follows the belt."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from catchsort.settings import GateSettings
from catchsort.sorting.outputs.base import Outputs, Together
from catchsort.sorting.outputs.gpio import GpioPins
from catchsort.sorting.position.by_eye import ByEye
from catchsort.sorting.position.encoder import Encoder
from catchsort.sorting.position.odometer import Odometer


@contextlib.contextmanager
def open_hardware(
    settings: GateSettings, clock: Callable[[], float], pin_factory: Any = None
) -> Iterator[tuple[Outputs, Odometer]]:
    """The outputs are at rest on entry and on exit."""
    encoder, running = Encoder(), None
    parts: list[Outputs] = []

    def moved(mm: float) -> None:
        encoder.advance(clock(), mm)

    with contextlib.ExitStack() as stack:
        has_pins = any(section.pins for section in settings.wiring)
        if has_pins or settings.encoder or settings.running_pin is not None:
            pins = stack.enter_context(contextlib.closing(GpioPins(settings, pin_factory)))
            parts += [pins] * has_pins
            if settings.encoder is not None:
                pins.count_pulses(settings.encoder, moved)
            if settings.running_pin is not None:
                running = pins.switch(settings.running_pin)
        if settings.plc is not None:
            from catchsort.sorting.outputs.modbus import PlcOutputs

            parts.append(plc := PlcOutputs(settings, clock, moved))
            stack.enter_context(plc)
        yield (
            parts[0] if len(parts) == 1 else Together(*parts),
            encoder if settings.encoded else ByEye(running),
        )
