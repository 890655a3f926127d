"""What long work needs, whoever shows it: telling of its progress, and waiting in a way that can be cancelled."""

import queue
import threading
from collections.abc import Callable
from typing import TypeVar

from fovtui.errors import Cancelled

Progress = Callable[[str, int, int | None], None]  # what is being done, how much of it so far, and in all


T = TypeVar("T")

# The timeout is also what lets Ctrl-C break into a wait on Windows.
_POLL_SECONDS = 0.03


def wait_for(
    inbox: "queue.SimpleQueue[T]", cancel: threading.Event | None, meanwhile: Callable[[], None] = lambda: None
) -> T:
    """The next item, or `Cancelled`."""
    while not (cancel and cancel.is_set()):
        try:
            return inbox.get(timeout=_POLL_SECONDS)
        except queue.Empty:
            pass
        meanwhile()
    raise Cancelled


def check_cancel(cancel: threading.Event | None) -> None:
    if cancel and cancel.is_set():
        raise Cancelled
