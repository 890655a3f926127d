"""Takes the jobs in turn. Each lane writes one reply, and the lanes' next tokens share a batch."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from fovtui.engines.base import Probe
from fovtui.engines.local.process import Query
from fovtui.engines.local.worker.context import Logits
from fovtui.engines.local.worker.evaluator import Path
from fovtui.engines.local.worker.job import Job
from fovtui.engines.local.worker.model import LoadedModel, ReplySteps
from fovtui.engines.local.worker.perception import perceive
from fovtui.errors import Cancelled, FovtuiError


@dataclass
class _Writing:
    job: Job
    steps: ReplySteps
    path: Path = ()  # whose logits it waits for


class Scheduler:
    def __init__(self, model: LoadedModel) -> None:
        self._model = model
        self._waiting: list[tuple[Query, Job]] = []
        self._writing: dict[int, _Writing] = {}  # by lane

    @property
    def busy(self) -> bool:
        return bool(self._waiting or self._writing)

    def add(self, query: Query, job: Job) -> None:
        self._waiting.append((query, job))

    def advance(self) -> None:
        """Starts what can start, and takes each reply one step further."""
        waiting, self._waiting = self._waiting, []
        for query, job in waiting:
            self._start(query, job)
        evaluator = self._model.evaluator
        together = [lane for lane, each in self._writing.items() if evaluator.adds_one_token(each.path, lane)]
        for lane, writing in list(self._writing.items()):
            if lane not in together:
                with self._ending(lane):
                    self._carry_on(lane, evaluator.logits(writing.path, writing.job, lane))
        batches = math.ceil(len(together) / self._model.rows)
        for first in range(batches):
            self._step_together(together[first::batches])

    def _start(self, query: Query, job: Job) -> None:
        lane = 0 if isinstance(query.request, Probe) else query.caller % self._model.context.lanes
        if lane in self._writing:
            self.add(query, job)
        elif isinstance(query.request, Probe):
            try:
                job.send(perceive(self._model, query.turns, query.request, job))
            except (Cancelled, FovtuiError) as error:
                job.send(error)
        else:
            writing = self._writing[lane] = _Writing(job, self._model.reply(query.turns, query.request, job))
            with self._ending(lane):
                writing.path = next(writing.steps)

    def _step_together(self, lanes: Sequence[int]) -> None:
        with self._ending(*lanes):
            started = time.perf_counter()
            rows = self._model.evaluator.logits_together({lane: self._writing[lane].path for lane in lanes})
            share = (time.perf_counter() - started) / len(lanes)
            for lane, logits in zip(lanes, rows, strict=True):
                self._writing[lane].job.seconds["generate"] += share
                with self._ending(lane):
                    self._carry_on(lane, logits)

    def _carry_on(self, lane: int, logits: Logits) -> None:
        writing = self._writing[lane]
        try:
            with writing.job.doing("generate"):
                writing.path = writing.steps.send(logits)
        except StopIteration as end:
            self._writing.pop(lane).job.send(end.value)

    @contextmanager
    def _ending(self, *lanes: int) -> Iterator[None]:
        """A cancellation or a failure ends the replies of these lanes, and no others."""
        try:
            yield
        except (Cancelled, FovtuiError) as error:
            for writing in map(self._writing.pop, lanes):
                writing.steps.close()
                writing.job.send(error)
