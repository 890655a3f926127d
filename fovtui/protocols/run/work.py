"""One model's part of a run: what the study already holds of it, what is left to do, and how long that will take."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import NamedTuple

from fovtui.errors import FovtuiError
from fovtui.options import RunOptions
from fovtui.search.conditions import SHARP
from fovtui.search.episode import Step
from fovtui.searchers.base import Origin, Searcher, Turn
from fovtui.searchers.identity import Identity
from fovtui.searchers.prompted.model import Question
from fovtui.searchers.prompted.prompts import read_prompts
from fovtui.searchers.prompted.settings import Settings
from fovtui.searchers.registry import with_names
from fovtui.stimuli.trial import Trial
from fovtui.study.resume import answered_questions, context_full_episodes, finished_episodes, reopen_failures
from fovtui.study.store import Study
from fovtui.study.write import correction_of
from fovtui.text import count


class Task(NamedTuple):
    """One episode or, without a condition, a trial's one-shot questions."""

    searcher: Searcher
    trial: Trial
    condition: str | None = None
    seed: int = 0
    questions: tuple[Question, ...] = ()
    opens: bool = False  # the first to send its opening prompt, which the tasks after it share

    @property
    def place(self) -> tuple[str, str, str, str]:
        return self.searcher.identity.key, self.trial.key, str(self.condition), str(self.seed)


@dataclass
class Work:
    title: str
    searchers: Sequence[Searcher]  # one for each temperature
    episodes: int = 0  # in all, done or not
    tasks: list[Task] = field(default_factory=list)  # those still to do, in order
    failed: int = 0  # episodes that failed in earlier runs, and stay so
    proven: bool = False  # whether it has ever finished an episode in this study without failing
    context_full: dict[Task, int | None] = field(default_factory=dict)  # with that context's size, if it is known
    timed: dict[str, list[Sequence[float]]] = field(default_factory=dict)  # by condition, episodes' steps in ms

    @property
    def episodes_left(self) -> int:
        return sum(task.condition is not None for task in self.tasks)

    @property
    def questions_left(self) -> int:
        return sum(len(task.questions) for task in self.tasks)

    @property
    def is_done(self) -> bool:
        return not self.tasks and not self.context_full

    def take_room(self, context: int | None) -> None:
        """Add the episodes that a smaller context cut short. Where a size is unknown, only trying again can tell."""
        self.tasks[:0] = [task for task, size in self.context_full.items() if not (size and context) or context > size]
        self.context_full = {}

    @property
    def samples(self) -> list[Sequence[float]]:
        return [episode for episodes in self.timed.values() for episode in episodes]

    def seconds(self, jobs: int) -> float | None:
        """A condition that was not timed takes what the others do, and a one-shot question what a step does."""
        if not self.samples:
            return None if self.tasks else 0
        left = Counter(task.condition for task in self.tasks if task.condition)
        episodes = sum(n * fmean(map(sum, self.timed.get(name) or self.samples)) for name, n in left.items())
        step = fmean(step for episode in self.samples for step in episode)
        return (episodes + self.questions_left * step) / 1000 / jobs

    def __str__(self) -> str:
        done = self.episodes - self.episodes_left
        if self.tasks:
            questions = f" and {count(self.questions_left, 'one-shot question')}" if self.questions_left else ""
            text = f"{count(self.episodes_left, 'episode')}{questions} to run"
            text += f", {done:,} already done" if done else ""
        else:
            text = f"nothing to do, {count(done, 'episode')} already in the study"
        if self.context_full:
            text += f"; {len(self.context_full):,} that filled the context will be repeated if there is more room now"
        return text + (f" ({first.caveat})" if isinstance(first := self.searchers[0], StandIn) and first.caveat else "")


class StandIn(Searcher):
    """For counting the work of a model that cannot be identified yet. No study holds an episode of it."""

    def __init__(self, origin: Origin, temperature: float, caveat: str) -> None:
        settings = Settings.of(replace(origin.options, temperature=temperature), read_prompts(origin.options.prompt))
        name, facts = (f"{origin.model}-guided", {"guided": True}) if origin.options.guided else (origin.model, {})
        self.identity = with_names(Identity(name, "model", settings.recorded() | facts), origin)
        self.caveat = caveat

    def decide(self, turn: Turn) -> Step:
        raise FovtuiError(f"{self.identity.name} was only counted, and cannot search.")


def work_left(
    study: Study | None, title: str, searchers: Sequence[Searcher], trials: Sequence[Trial], options: RunOptions
) -> Work:
    """A trial's tasks stand together, so that the engine can reuse its pixels and its opening prompts."""
    first, work = searchers[0], Work(title, searchers)
    finished = {each: finished_episodes(study, each.identity) if study else {} for each in searchers}
    context_full = {each: context_full_episodes(study, each.identity) if study else {} for each in searchers}
    work.proven = any(outcome != "failed" for outcomes in finished.values() for outcome in outcomes.values())
    asked = first.identity.for_questions()
    answered = set(answered_questions(study, asked, readable_only=options.retry_failed) if study else ())
    # `sharp` comes first, since the one-shot questions have just shown that picture.
    conditions = sorted(options.condition, key=lambda condition: condition != SHARP)
    for trial in trials:
        names: tuple[Question, ...] = ("existence", "localization") if trial.present else ("existence",)
        questions = tuple(name for name in names if (trial.key, name) not in answered)
        if questions and options.questions and first.identity.is_prompted:
            work.tasks.append(Task(first, trial, questions=questions, opens=True))
        outdated = study and first.identity.follows_labels and correction_of(study, trial)
        for condition, searcher, seed in itertools.product(conditions, searchers, range(options.seeds)):
            task = Task(searcher, trial, condition, seed, opens=searcher is first and seed == 0)
            outcome = finished[searcher].get(place := (trial.key, condition, str(seed)))
            work.episodes += 1
            if not outcome or outdated or (outcome == "failed" and options.retry_failed):
                work.tasks.append(task)
            elif outcome == "failed":
                work.failed += 1
            elif place in context_full[searcher]:
                work.context_full[task] = context_full[searcher][place]
    return work


def reopen(study: Study, tasks: Sequence[Task]) -> None:
    """Make these unfinished again, where an episode failed or filled the context, or an answer could not be read."""
    reopen_failures(
        study,
        [task.place for task in tasks if task.condition],
        [(task.searcher.identity.for_questions().key, task.trial.key) for task in tasks if not task.condition],
    )
