"""A PLC over Modbus TCP: coils for the lanes, a heartbeat, and the belt's position."""

import itertools
import logging
import math
from collections.abc import Callable
from typing import Any

from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ModbusException

from catchsort.core.errors import GateError
from catchsort.core.system.worker import Worker
from catchsort.settings import GateSettings
from catchsort.settings.gate import numbers
from catchsort.sorting.outputs.base import Lanes

HEARTBEAT_S = 0.1
POLL_S = 0.01
RETRY_S = 0.25
DRIVEN_S = 0.5
"""The heartbeat stops when the gate has not been stepped for this long, so the PLC sees a hung station."""
REGISTER = 1 << 16


class PlcOutputs(Worker):
    """All traffic is on its own thread. `moved` gets the belt's millimetres since the last reading."""

    real = True

    def __init__(
        self, settings: GateSettings, clock: Callable[[], float], moved: Callable[[float], None]
    ) -> None:
        super().__init__("plc")
        assert settings.plc is not None
        logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # failures are reported once, as a fault
        self._plc, self._wiring, self._clock, self._moved = settings.plc, settings.wiring, clock, moved
        self._client = ModbusTcpClient(
            self._plc.host, port=self._plc.port, timeout=self._plc.timeout_ms / 1000, retries=0
        )
        self._coils = sorted(coil for section in self._wiring for coil in numbers(section.coils))
        self._rest: Lanes = [None] * len(self._wiring)
        self._wanted: Lanes = self._rest
        self.lanes: Lanes = self._rest
        self._set_at = self._beat_at = -math.inf
        self._beats = 0
        self._count: int | None = None
        self._name = f"the PLC at {self._plc.host}:{self._plc.port}"
        self.fault: str | None = f"{self._name} has not answered yet"

    def set(self, lanes: Lanes) -> None:
        changed, self._wanted, self._set_at = lanes != self._wanted, lanes, self._clock()
        if changed:
            self.wake()

    def step(self) -> float:
        now = self._clock()
        driven = now - self._set_at < DRIVEN_S
        # After a fault, what was wanted is stale.
        lanes = self._wanted if driven and not self.fault else self._rest
        beat_due = now - self._beat_at >= HEARTBEAT_S or self.fault is not None
        try:
            if lanes != self.lanes or beat_due:  # the PLC may have cleared its coils
                self._write(lanes)
            if beat_due:
                self._beat_at = now
                if driven:
                    self._beat()
            self._read_position()
        except (ModbusException, OSError, GateError) as error:
            self._client.close()
            self.lanes, self._count = self._rest, None
            self.fault = str(error) if isinstance(error, GateError) else f"{self._name} does not answer"
            return RETRY_S
        self.fault = None
        return HEARTBEAT_S / 2 if self._plc.position_register is None else POLL_S

    def finish(self) -> None:
        self._wanted = self._rest
        self._set_at = self._beat_at = -math.inf
        self.step()
        self._client.close()

    def _write(self, lanes: Lanes) -> None:
        on = {
            coil
            for section, lane in zip(self._wiring, lanes, strict=True)
            for coil in section.coils.get(lane or "", ())
        }
        # Neighbouring coils go in one request. Those that only switch off go first.
        runs = itertools.groupby(enumerate(self._coils), lambda each: each[1] - each[0])
        for run in sorted(
            ([coil for _, coil in run] for _, run in runs), key=lambda run: bool(on & set(run))
        ):
            values = [coil in on for coil in run]
            self._accepted(self._client.write_coils(run[0], values, device_id=self._plc.unit), "its coils")
        self.lanes = lanes

    def _beat(self) -> None:
        self._beats = (self._beats + 1) % REGISTER
        answer = self._client.write_register(
            self._plc.heartbeat_register, self._beats, device_id=self._plc.unit
        )
        self._accepted(answer, "heartbeat_register")

    def _read_position(self) -> None:
        if self._plc.position_register is not None:
            answer = self._client.read_holding_registers(
                self._plc.position_register, device_id=self._plc.unit
            )
            (count,) = self._accepted(answer, "position_register").registers
            if self._count is not None:
                step = (count - self._count + REGISTER // 2) % REGISTER - REGISTER // 2
                self._moved(step * self._plc.mm_per_count)
            self._count = count

    def _accepted(self, answer: Any, what: str) -> Any:
        if answer.isError():
            raise GateError(f"{self._name} refuses {what} (Modbus exception {answer.exception_code})")
        return answer
