"""The engine for GGUF files: llama.cpp in a child process."""

import itertools
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self

from fovtui.engines.base import (
    Engine,
    EngineFault,
    Event,
    Listener,
    Message,
    Percept,
    Picture,
    Probe,
    Reply,
    Request,
    ignore,
)
from fovtui.engines.local.process import (
    Cancel,
    Child,
    KeyedMessage,
    LoadOptions,
    PictureKey,
    Pixels,
    Query,
    WorkerExited,
)
from fovtui.engines.local.sizing import glimpses_that_fit
from fovtui.engines.machine import default_threads
from fovtui.engines.weights.gguf import ModelFiles, file_identity
from fovtui.errors import FovtuiError
from fovtui.search.episode import MAX_FIXATIONS
from fovtui.search.frame import GLIMPSE_SIZE

_LIMITS = {  # of a context that is too small: why, and what would make it larger
    "model": ("all that it was trained for", ""),
    "memory": ("all that this machine has room for", " A smaller model leaves room for more."),
    "option": ("as ⟨context⟩ sets it", " A larger ⟨context⟩ holds more."),
}


class LocalEngine(Engine):
    """Each request carries its whole conversation. Neither earlier requests nor other threads' change the reply."""

    def __init__(
        self,
        files: ModelFiles,
        *,
        context: int | None = None,
        threads: int | None = None,
        gpu_layers: int | None = None,
        glimpse_size: int = GLIMPSE_SIZE,
        thinking_budget: int = 0,
    ) -> None:
        """`glimpse_size` and `thinking_budget` only set the engine up; each request brings its own."""
        self.files = files
        self._options = LoadOptions(
            files.model,
            files.projector,
            context,
            threads or default_threads(),
            gpu_layers,
            glimpse_size,
            thinking_budget,
        )
        self._child: Child | None = None
        self._stop: Callable[[], object] = lambda: None
        self._provenance: dict[str, Any] = {}
        self._numbers = itertools.count(1)
        self._callers, self._thread = itertools.count(), threading.local()
        self._starting = threading.RLock()

    @cached_property
    def identity(self) -> dict[str, Any]:
        return file_identity(self.files)

    @property
    def provenance(self) -> dict[str, Any]:
        """Loads the model if it never was."""
        if not self._provenance:
            self._running(ignore, None)
        return self._provenance

    @property
    def memory_bytes(self) -> int:
        """The main memory that the model holds now; 0 when it is not loaded."""
        return child.memory_bytes if (child := self._child) else 0

    def shortfall(self, memory: int | None = None) -> str | None:
        facts, thinking = self.provenance, self._options.thinking_budget
        fitting = partial(glimpses_that_fit, facts["context_tokens"], facts["glimpse_tokens"], thinking)
        if (fit := fitting(memory)) == MAX_FIXATIONS:
            return None
        cause, remedy = _LIMITS[facts["context_limit"]]
        if (most := fitting(1)) > fit:
            kept = max(count for count in range(1, MAX_FIXATIONS) if fitting(count) == most)
            remedy += f" With ⟨memory⟩ {kept} the model forgets older glimpses, and {most} fit."
        beside = f" beside {thinking:,} tokens of thinking" if thinking else ""
        return (
            f"{self.files.name} has a context of {facts['context_tokens']:,} tokens, {cause}."
            f" With long answers that holds {fit} of the {MAX_FIXATIONS} glimpses allowed{beside},"
            f" and an episode that fills it ends as `cap`.{remedy}"
        )

    @property
    def pid(self) -> int | None:
        return child.pid if (child := self._child) else None

    def load(self, listen: Listener = ignore, cancel: threading.Event | None = None, jobs: int = 1) -> None:
        self._options = replace(self._options, lanes=jobs)
        self._running(listen, cancel)

    def reply(self, request: Request, listen: Listener = ignore, cancel: threading.Event | None = None) -> Reply:
        reply: Reply = self._ask(request.messages, replace(request, messages=()), listen, cancel)
        return reply

    def perceive(
        self, picture: Picture, probe: Probe, listen: Listener = ignore, cancel: threading.Event | None = None
    ) -> Percept:
        messages = [Message("user", question, picture) for question in probe.questions or [""]]
        percept: Percept = self._ask(messages, probe, listen, cancel)
        return percept

    def _ask(
        self, messages: Sequence[Message], request: Request | Probe, listen: Listener, cancel: threading.Event | None
    ) -> Any:
        child = self._running(listen, cancel)
        started, number = time.perf_counter(), next(self._numbers)
        if not hasattr(self._thread, "caller"):
            self._thread.caller = next(self._callers)
        turns = tuple(
            KeyedMessage(each.role, each.text, _key(each.picture) if each.picture else None) for each in messages
        )
        pictures = {_key(each.picture): each.picture for each in messages if each.picture}
        try:
            with child.expecting(number):
                child.send(Query(number, turns, request, stream=listen is not ignore, caller=self._thread.caller))
                while not isinstance(message := child.receive(number, cancel), Reply | Percept):
                    if isinstance(message, PictureKey):
                        child.send(Pixels(number, pictures[message].image.convert("RGB").tobytes()))
                    else:
                        listen(message)
        except WorkerExited as gone:
            # This is stored and exported, so it leaves out the log's last line, which may hold a path.
            raise EngineFault(f"The engine stopped ({gone.cause}). It starts again with the next request.") from None
        except KeyboardInterrupt:
            self.close()  # a message to it may be half written
            raise
        except BaseException:
            child.send(Cancel(number))  # it winds down by itself, without keeping the caller waiting
            raise
        return replace(message, seconds={"total": time.perf_counter() - started, **message.seconds})

    def close(self) -> None:
        """Safe from any thread: a reply in progress raises `Cancelled`."""
        self._child = None
        self._stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _running(self, listen: Listener, cancel: threading.Event | None) -> Child:
        with self._starting:
            if (child := self._child) and child.alive:
                return child
            self.close()
            listen(Event("status", "loading"))
            child = self._child = Child()
            self._stop = weakref.finalize(self, child.stop)
            try:
                with child.expecting(0):
                    child.send(self._options)
                    self._provenance = child.receive(0, cancel)
            except BaseException as error:
                self.close()
                if isinstance(error, WorkerExited):
                    raise FovtuiError(
                        f"llama.cpp stopped while loading {self.files.name} ({error}). "
                        "Try a smaller ⟨context⟩, ⟨gpu_layers⟩ 0, or another model."
                    ) from None
                raise
            return child


def _key(picture: Picture) -> PictureKey:
    return PictureKey(picture.digest, *picture.image.size)
