"""An episode in progress, committed to the study step by step."""

import platform
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any

from fovtui.engines.base import Listener, ignore
from fovtui.hashing import seed_of
from fovtui.jobs import check_cancel
from fovtui.search.episode import Episode, Step
from fovtui.search.foveation import Glimpse, Scene
from fovtui.search.frame import DISTANCE_M, HEIGHT, PIXELS_PER_DEGREE, WIDTH
from fovtui.searchers.base import BrokeOff, Searcher, Turn, for_trial
from fovtui.searchers.identity import Identity
from fovtui.stimuli.images import open_scene
from fovtui.stimuli.trial import Trial
from fovtui.study.records import Record
from fovtui.study.store import Study
from fovtui.study.write import save_progress
from fovtui.text import with_flags


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


@cache
def _environment() -> dict[str, Any]:
    return {
        "geometry": {
            "width": WIDTH,
            "height": HEIGHT,
            "pixels_per_degree": PIXELS_PER_DEGREE,
            "distance_m": DISTANCE_M,
        },
        "versions": {"python": platform.python_version()} | {name: version(name) for name in ("fovtui", "pillow")},
        "platform": f"{platform.system()} {platform.machine()}",
    }


class Attempt:
    """Nothing is written before the first step or `save`. Without a study, nothing is written at all."""

    def __init__(self, study: Study | None, record: Record) -> None:
        self.study = study
        self.may_save: Callable[[], None] = lambda: None  # raises if not; called in the transaction of each save
        self.scene: Scene = open_scene(record.trial)
        self.record = replace(record, provenance=_environment() | record.provenance, started=now())

    @property
    def episode(self) -> Episode:
        return self.record.episode

    @property
    def glimpses(self) -> tuple[Glimpse, ...]:
        return tuple(Glimpse(self.scene, self.record.condition, fixation) for fixation in self.episode.fixations)

    def apply(self, step: Step) -> None:
        self.save(self.episode.apply(step))

    def save(self, episode: Episode) -> None:
        durations = tuple(round(step.seconds * 1000, 3) for step in episode.steps)
        response = round(sum(durations), 3) if episode.outcome in ("found", "absent") else None
        record = replace(self.record, episode=episode, durations_ms=durations, response_ms=response)
        if self.study:
            with self.study.transaction(checkpoint=bool(episode.outcome)):
                self.may_save()
                record = save_progress(self.study, record, len(self.episode.steps))
        self.record = record


class SearcherAttempt(Attempt):
    """A model's or a program's episode. `watch`, `duel`, `check` and `run` all make theirs here."""

    def __init__(
        self,
        study: Study | None,
        searcher: Searcher,
        trial: Trial,
        condition: str,
        seed: int,
        identity: Identity | None = None,
    ) -> None:
        """`identity` is the one to store it under, if not the searcher's own."""
        super().__init__(
            study, Record(identity or searcher.identity, condition, trial, str(seed), provenance=searcher.provenance)
        )
        self.searcher, self.seed = for_trial(searcher, trial), seed

    def advance(self, listen: Listener = ignore, cancel: threading.Event | None = None) -> None:
        """Show the searcher its glimpse and apply its answer. After `Cancelled`, the same step can be tried again."""
        check_cancel(cancel)
        episode, trial = self.episode, self.record.trial
        seed = seed_of(self.seed, trial.key, len(episode.steps))
        start = time.perf_counter()

        def timed(step: Step) -> Episode:
            return episode.apply(replace(step, seconds=time.perf_counter() - start))

        try:
            made = timed(self.searcher.decide(Turn(trial.target, self.glimpses, episode.steps, seed, listen, cancel)))
        except BrokeOff as stop:
            # The reason is stored and exported as it is, so it names flags.
            made = (timed(stop.step) if stop.step else episode).end(stop.outcome, with_flags(stop.reason))
        self.save(made)

    def finish(self, listen: Listener = ignore, cancel: threading.Event | None = None) -> Record:
        while not self.episode.outcome:
            self.advance(listen, cancel)
        return self.record
