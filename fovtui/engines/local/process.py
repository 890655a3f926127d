"""The process that runs llama.cpp, whose assertions abort and whose logs would land on the screen.

It and the engine send each other the messages below, pickled, over its standard input and output.
"""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal

import psutil

from fovtui.engines.base import Probe, Request
from fovtui.errors import Cancelled
from fovtui.jobs import wait_for


@dataclass(frozen=True)
class LoadOptions:
    """The first message to the worker. None leaves a choice to it."""

    model: Path
    projector: Path
    context: int | None
    threads: int
    gpu_layers: int | None
    glimpse_size: int
    thinking_budget: int
    lanes: int = 1  # the most replies to write at once


@dataclass(frozen=True)
class PictureKey:
    """Stands for a picture. The worker sends it back when it needs the pixels."""

    digest: str
    width: int
    height: int


@dataclass(frozen=True)
class KeyedMessage:
    role: Literal["system", "user", "assistant"]
    text: str
    picture: PictureKey | None = None


@dataclass(frozen=True)
class Query:
    number: int  # every later message about it carries this, in either direction
    turns: tuple[KeyedMessage, ...]
    request: Request | Probe  # without its messages; a probe has one turn for each question
    stream: bool
    caller: int = 0  # one caller's queries go to one lane, which then holds the start of its conversation


@dataclass(frozen=True)
class Pixels:
    number: int
    data: bytes


@dataclass(frozen=True)
class Cancel:
    number: int


def send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def receive(pipe: IO[bytes]) -> Iterator[Any]:
    """Every message until the other side has gone."""
    while True:
        try:
            yield pickle.load(pipe)
        except (EOFError, OSError, pickle.UnpicklingError):
            return


_ENVIRONMENT = {
    "GGML_NO_BACKTRACE": "1",  # an abort would otherwise start a debugger
    # By default a waiting thread spins for milliseconds, which is ruinous once another program takes a core.
    "GOMP_SPINCOUNT": "1000",
    "OPENBLAS_NUM_THREADS": "1",
}


class WorkerExited(Exception):
    def __init__(self, cause: str, last_line: str = "") -> None:
        super().__init__(f"{cause}: {last_line}" if last_line else cause)
        self.cause = cause


class Child:
    """Ends by itself once its standard input closes, so it cannot outlive this process however that dies."""

    def __init__(self) -> None:
        path = os.environ.get("FOVTUI_ENGINE_LOG")
        self._log = open(path, "a+b") if path else tempfile.TemporaryFile()  # noqa: PTH123, SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "fovtui.engines.local.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=_ENVIRONMENT | dict(os.environ),
            # Ctrl-C is for this process to act on.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._inboxes: dict[int, queue.SimpleQueue[Any]] = {}
        self._ending: Cancelled | WorkerExited | None = None  # whether it was stopped, or ended by itself
        self._sending = threading.Lock()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def alive(self) -> bool:
        if not self._ending and self._process.poll() is not None:
            self._listener.join()  # which finds out why
        return not self._ending

    @property
    def memory_bytes(self) -> int:
        try:
            process = psutil.Process(self.pid)
            # On Windows a virtual environment's python.exe only launches the real one.
            return sum(each.memory_info().rss for each in [process, *process.children()])
        except psutil.Error:
            return 0

    def send(self, message: object) -> None:
        assert self._process.stdin
        with self._sending, contextlib.suppress(OSError, ValueError):  # `receive` tells that it has gone, and why
            send(self._process.stdin, message)

    @contextlib.contextmanager
    def expecting(self, number: int) -> Iterator[None]:
        """Keeps the messages with this number for `receive`. Those that nobody expects are dropped."""
        self._inboxes[number] = queue.SimpleQueue()
        if self._ending:
            self._inboxes[number].put(self._ending)
        try:
            yield
        finally:
            del self._inboxes[number]

    def receive(self, number: int, cancel: threading.Event | None) -> Any:
        """The next message, or raises it if it is an exception."""
        message = wait_for(self._inboxes[number], cancel)
        if isinstance(self._ending, Cancelled):
            raise Cancelled
        if isinstance(message, Exception):
            raise message
        return message

    def stop(self) -> None:
        self._ending = self._ending or Cancelled()
        self._process.kill()
        self._process.wait()
        for file in filter(None, (self._process.stdin, self._log)):
            with contextlib.suppress(OSError):
                file.close()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe:
            try:
                for number, message in receive(pipe):
                    if inbox := self._inboxes.get(number):
                        inbox.put(message)
            finally:
                with contextlib.suppress(ValueError):  # `stop` has closed the log meanwhile
                    ending = self._ending or self._exit()
                    self._ending = self._ending or ending
                for inbox in list(self._inboxes.values()):
                    inbox.put(self._ending)

    def _exit(self) -> WorkerExited:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        code = self._process.returncode or 0
        if -code == getattr(signal, "SIGKILL", None):
            return WorkerExited("it was killed, perhaps for want of memory")
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 2000))
        last = self._log.read().decode(errors="replace").strip().rpartition("\n")[2][:300]
        return WorkerExited(f"exit code {code}" if code >= 0 else str(signal.strsignal(-code)), last)
