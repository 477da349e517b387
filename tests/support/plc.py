"""A real pymodbus server on loopback, which can be made to hang."""

import asyncio
import threading

from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from tests.support.mosquitto import free_port

WRITE_REGISTER, WRITE_COILS, READ_REGISTERS = 6, 15, 3


class Plc:
    """It has 32 coils and 8 holding registers. Every register reads as `position()`."""

    def __init__(self):
        self.port, self.hung, self.position = free_port(), False, lambda: 0
        self.coils, self.beats = set(), []
        self.history = []
        """Each set of coils that was on."""
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def start(self):
        self._server = self._call(self._serve())

    def stop(self):
        self._call(self._server.shutdown())

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.hung = False
        self.stop()
        self._loop.call_soon_threadsafe(self._loop.stop)

    def _call(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(30)

    async def _serve(self):
        def block(kind):
            return [
                SimData(
                    0,
                    count=32 if kind is DataType.BITS else 8,
                    datatype=kind,
                    values=kind is not DataType.BITS and 0,
                )
            ]

        blocks = (
            block(DataType.BITS),
            block(DataType.BITS),
            block(DataType.REGISTERS),
            block(DataType.REGISTERS),
        )
        device = SimDevice(1, blocks, action=self._access)
        server = ModbusTcpServer(device, address=("127.0.0.1", self.port), trace_pdu=self._trace)
        await server.serve_forever(background=True)
        return server

    async def _access(self, function, start, address, count, registers, values):
        while self.hung:
            await asyncio.sleep(0.01)
        if function == READ_REGISTERS:
            registers[address - start] = self.position() % 65536

    def _trace(self, sending, request):
        if not sending and not self.hung:
            if request.function_code == WRITE_REGISTER:
                self.beats += request.registers
            if request.function_code == WRITE_COILS:
                written = dict(enumerate(request.bits[: request.count], request.address))
                coils = self.coils - written.keys() | {coil for coil, on in written.items() if on}
                self.history += [coils] * (coils != self.coils)
                self.coils = coils
        return request
