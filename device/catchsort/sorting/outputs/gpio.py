"""The gate's GPIO outputs."""

import contextlib
import warnings
from collections.abc import Iterator
from typing import Any

from catchsort.core.errors import GateError
from catchsort.settings import GateSettings


class GpioOutputs:
    """With every output off, the gate is at rest. `pin_factory` is gpiozero's; None lets it choose."""

    def __init__(self, settings: GateSettings, pin_factory: Any = None) -> None:
        self._lanes = settings.pins
        self._outputs: dict[int, Any] = {}
        self.lane: str | None = None
        with _gate_errors(), warnings.catch_warnings(record=True) as tried:
            warnings.simplefilter("always")
            import gpiozero
            from gpiozero.pins.mock import MockFactory

            try:
                if pin_factory is None and settings.chip is not None:
                    from catchsort.sorting.outputs.gpiochip import ChipFactory

                    pin_factory = ChipFactory(settings.chip)
                for pin in sorted({pin for pins in self._lanes.values() for pin in pins}):
                    self._outputs[pin] = gpiozero.OutputDevice(
                        pin, active_high=settings.active_high, initial_value=False, pin_factory=pin_factory
                    )
            except Exception as error:
                self.close()
                causes = [str(error), *(str(each.message) for each in tried)]
                hint = "" if pin_factory else " (on a board other than a Raspberry Pi, set gate.chip)"
                raise GateError("; ".join(causes) + hint) from error
        self.real = not all(isinstance(output.pin_factory, MockFactory) for output in self._outputs.values())

    def set(self, lane: str | None) -> None:
        """Open a lane, or with None go to rest."""
        wanted = self._lanes[lane] if lane else ()
        with _gate_errors():
            for pin in sorted(self._outputs, key=wanted.__contains__):  # off before on
                self._outputs[pin].value = pin in wanted
        self.lane = lane

    def close(self) -> None:
        for output in self._outputs.values():
            with contextlib.suppress(Exception):  # one dead pin must not leave the others on
                output.off()
                output.close()
        self._outputs.clear()

    def __enter__(self) -> "GpioOutputs":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


@contextlib.contextmanager
def _gate_errors() -> Iterator[None]:
    """Each GPIO library raises exceptions of its own."""
    try:
        yield
    except Exception as error:
        raise GateError(f"cannot drive the gate's pins: {error}") from error
