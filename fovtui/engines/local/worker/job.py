"""A job in progress: its line to the parent, its cancellation, and the account of where its time went."""

import queue
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

from fovtui.engines.base import Event
from fovtui.engines.local import process
from fovtui.errors import Cancelled

_STATUS = {"encode": "encoding the glimpse", "prefill": "reading", "generate": "generating"}


class Job:
    def __init__(self, number: int, out: IO[bytes] | None = None, stream: bool = False) -> None:
        self._number, self._out, self._stream = number, out, stream
        self._phase: str | None = None
        self._since, self._status = 0.0, ""
        self.cancelled = False
        self.pixels: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self.seconds = dict.fromkeys(_STATUS, 0.0)
        self.images_encoded = self.tokens_evaluated = 0

    def cancel(self) -> None:
        self.cancelled = True
        self.pixels.put(b"")

    def check(self) -> None:
        if self.cancelled:
            raise Cancelled

    def send(self, message: object) -> None:
        if self._out:
            with suppress(OSError):  # the parent has gone, which the listening thread acts on
                process.send(self._out, (self._number, message))

    def tell(self, events: Iterable[Event]) -> None:
        for event in events if self._stream else ():
            self.send(event)

    def fetch(self, picture: process.PictureKey) -> bytes:
        self.send(picture)
        pixels = self.pixels.get()
        self.check()
        return pixels

    @contextmanager
    def doing(self, phase: str) -> Iterator[None]:
        """Charges the time to this phase alone, also when it is inside another."""
        outer = self._enter(phase)
        try:
            yield
        finally:
            self._enter(outer)

    def _enter(self, phase: str | None) -> str | None:
        previous, now = self._phase, time.perf_counter()
        if previous:
            self.seconds[previous] += now - self._since
        self._phase, self._since = phase, now
        if phase and phase != self._status:
            self._status = phase
            self.tell([Event("status", _STATUS[phase])])
        return previous
