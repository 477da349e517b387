"""A background thread that repeats one step."""

import threading


class Worker:
    """An exception ends the thread. The station notices that and stops, so that it is started afresh."""

    def __init__(self, name: str) -> None:
        self._stopping = threading.Event()
        self._wake = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def step(self) -> float | None:
        """Do some work. Returns the seconds until the next step; None is until `wake`."""
        raise NotImplementedError

    def finish(self) -> None:
        """The last thing that the thread does."""

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def wake(self) -> None:
        self._wake.set()

    def start(self) -> None:
        self._thread.start()

    def stop(self, timeout: float = 5) -> None:
        """The wait is bounded, since a disk or a network can hang for good."""
        self._stopping.set()
        self._wake.set()
        self._thread.join(timeout)

    def __enter__(self) -> "Worker":
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def _run(self) -> None:
        while True:
            self._wake.clear()
            if self._stopping.is_set():
                break
            self._wake.wait(self.step())
        self.finish()
