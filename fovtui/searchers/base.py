"""What a searcher is: an identity, and one method that answers a glimpse."""

import threading
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

from fovtui.engines.base import Engine, Listener, ignore
from fovtui.options import ModelOptions
from fovtui.search.episode import Outcome, Step
from fovtui.search.foveation import Glimpse
from fovtui.searchers.identity import Identity
from fovtui.stimuli.trial import Trial


@dataclass(frozen=True)
class Turn:
    """All that a searcher knows when it decides."""

    target: str
    glimpses: tuple[Glimpse, ...]  # the current one last
    steps: tuple[Step, ...]  # its responses to the earlier ones
    seed: int  # for this step alone, derived from the episode's seed, the trial and the step
    listen: Listener = ignore
    cancel: threading.Event | None = None


class BrokeOff(Exception):
    """The searcher cannot go on with this episode. The next one may still work."""

    def __init__(self, outcome: Outcome, reason: str, step: Step | None = None) -> None:
        super().__init__(reason)
        self.outcome, self.reason, self.step = outcome, reason, step


@dataclass(frozen=True)
class Origin:
    """What was typed to find a searcher, so that one of its episodes can be made again."""

    model: str  # as `--model` takes it
    options: ModelOptions = field(default_factory=ModelOptions)
    label: str | None = None  # the one that it asks for


class Searcher(ABC):
    """Making one is cheap, and gives its identity, which is enough to tell what it has done in a study."""

    identity: Identity
    origin: Origin | None = None

    @abstractmethod
    def decide(self, turn: Turn) -> Step:
        """Raises `BrokeOff` to end the episode, and `Cancelled` or a `FovtuiError` to leave it unfinished."""

    @property
    def provenance(self) -> dict[str, Any]:
        """What is stored with each episode without defining its group."""
        return {}

    def load(self, listen: Listener = ignore, cancel: threading.Event | None = None, jobs: int = 1) -> None:
        """Do what is slow, before the first `decide`. The caller closes the searcher, even if this fails."""
        return

    def close(self) -> None:
        return


class Model(Searcher):
    """A searcher with an engine, which several may share."""

    engine: Engine

    @property
    def provenance(self) -> dict[str, Any]:
        return self.engine.provenance

    def close(self) -> None:
        self.engine.close()


class Informed(Searcher):
    """A searcher that knows where the target is. It is told apart from its turns, which never hold a box."""

    @abstractmethod
    def told(self, trial: Trial) -> Searcher:
        """Itself, for this trial. Raises `InputError` if the trial's labels are not enough."""


def for_trial(searcher: Searcher, trial: Trial) -> Searcher:
    return searcher.told(trial) if isinstance(searcher, Informed) else searcher
