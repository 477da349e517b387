"""The gate's GPIO pins: its outputs, and the belt's encoder and "running" input."""

import contextlib
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from catchsort.core.errors import GateError
from catchsort.settings import GateSettings
from catchsort.settings.gate import EncoderSettings, numbers
from catchsort.sorting.outputs.base import Lanes
from catchsort.sorting.outputs.gpiochip import open_chip


class GpioPins:
    """With every output off, the gate is at rest. `pin_factory` is gpiozero's; None is the board's own."""

    def __init__(self, settings: GateSettings, pin_factory: Any = None) -> None:
        self._wiring, self._factory = settings.wiring, pin_factory
        self._outputs: dict[int, Any] = {}
        self._inputs: list[Any] = []
        self.lanes: Lanes = [None] * len(self._wiring)
        self.fault: str | None = None
        with self._opening():
            import gpiozero
            from gpiozero.pins.mock import MockFactory

            self._factory = pin_factory or open_chip(settings.chip)
            for pin in sorted(pin for section in self._wiring for pin in numbers(section.pins)):
                self._outputs[pin] = gpiozero.OutputDevice(
                    pin, active_high=settings.active_high, initial_value=False, pin_factory=self._factory
                )
        self.real = not all(isinstance(output.pin_factory, MockFactory) for output in self._outputs.values())

    def set(self, lanes: Lanes) -> None:
        if lanes == self.lanes and not self.fault:
            return
        on = {
            pin
            for section, lane in zip(self._wiring, lanes, strict=True)
            for pin in section.pins.get(lane or "", ())
        }
        fault = None
        for pin in sorted(self._outputs, key=on.__contains__):  # off before on
            try:
                self._outputs[pin].value = pin in on and fault is None
            except Exception as error:  # each GPIO library raises its own
                fault = f"cannot drive the gate's pins: {error}"
        self.lanes, self.fault = self.lanes if fault else lanes, fault

    def switch(self, pin: int) -> Callable[[], bool]:
        """Reads an input that is high while the belt runs. A broken wire reads as stopped."""
        device = self._input(pin)
        return lambda: bool(device.value)

    def count_pulses(self, encoder: EncoderSettings, moved: Callable[[float], None]) -> None:
        """`moved` gets the millimetres of each pulse, on the GPIO library's thread."""
        first = self._input(encoder.pin)
        second = None if encoder.second_pin is None else self._input(encoder.second_pin)
        levels = {"second": bool(second and second.value)}
        if second is not None:
            # By the time a pulse is reported the pins have moved on, but their edges are reported in order.
            second.when_activated = lambda: levels.update(second=True)
            second.when_deactivated = lambda: levels.update(second=False)
        first.when_activated = lambda: moved(encoder.mm_per_pulse * (-1 if levels["second"] else 1))

    def close(self) -> None:
        for output in self._outputs.values():
            with contextlib.suppress(Exception):  # one dead pin must not leave the others on
                output.off()
        for device in (*self._outputs.values(), *self._inputs):
            with contextlib.suppress(Exception):
                device.close()
        self._outputs, self._inputs = {}, []

    def _input(self, pin: int) -> Any:
        with self._opening():
            import gpiozero

            self._inputs.append(gpiozero.DigitalInputDevice(pin, pull_up=False, pin_factory=self._factory))
        return self._inputs[-1]

    @contextlib.contextmanager
    def _opening(self) -> Iterator[None]:
        """gpiozero tells in warnings why each of its libraries failed."""
        with warnings.catch_warnings(record=True) as tried:
            warnings.simplefilter("always")
            try:
                yield
            except Exception as error:
                self.close()
                causes = "; ".join([str(error), *(str(each.message) for each in tried)])
                hint = "" if self._factory else " (on a board other than a Raspberry Pi, set gate.chip)"
                raise GateError(f"cannot drive the gate's pins: {causes}{hint}") from error
