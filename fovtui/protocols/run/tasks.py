"""Doing one model's tasks, several at a time where its engine allows."""

import itertools
import queue
import threading
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from typing import TypeVar

from fovtui.engines.base import Event, Listener
from fovtui.errors import Cancelled, FovtuiError
from fovtui.jobs import wait_for
from fovtui.protocols.attempt import SearcherAttempt
from fovtui.protocols.run.work import Task, Work, reopen
from fovtui.search.foveation import Scene
from fovtui.searchers.prompted.model import PromptedModel, Question
from fovtui.stimuli.images import open_scene
from fovtui.study.records import Answer, Record
from fovtui.study.resume import corner_note, cornered_trials
from fovtui.study.store import Study
from fovtui.study.write import add_answers
from fovtui.text import count, duration

T = TypeVar("T")
Made = Record | list[Answer]  # by one task

# A searcher that has never worked is stopped after 5 failures in a row. One that has worked may fail on just a
# picture or two, so it is stopped after 10 in a row that span at least 3 trials.
_FIRST_FAILURES, _LATER_FAILURES, _LATER_TRIALS = 5, 10, 3
_CORNERED_TRIALS = 3


class RunListener:
    """Hears how a run goes. `status` and `stepping` may be called from any thread."""

    def told(self, message: str) -> None:
        """Something that the user must read, such as that boxes were corrected."""

    def reported(self, title: str, text: str) -> None:
        """What a model has to do, or has done."""

    def status(self, text: str, done: int = 0, total: int | None = None) -> None:
        """What is happening now, and how many of this model's episodes are done."""

    def stepping(self, attempt: SearcherAttempt) -> None:
        """The searcher is about to be shown the attempt's latest glimpse."""


@dataclass
class Tally:
    outcomes: Counter[str] = field(default_factory=Counter)
    questions: int = 0
    unanswered: list[str] = field(default_factory=list)  # why each such question has no answer
    steps: int = 0
    grammar_steps: int = 0
    prompt_tokens: int = 0
    seconds: Counter[str] = field(default_factory=Counter)
    reuse: Counter[str] = field(default_factory=Counter)

    def add(self, made: Made) -> None:
        if isinstance(made, Record):
            steps = made.episode.steps
            self.outcomes[str(made.episode.outcome)] += 1
            self.steps += len(steps)
            self.grammar_steps += sum(step.needed_grammar for step in steps)
            details = [step.detail for step in steps]
        else:
            details = [answer.detail for answer in made]
            self.questions += sum("error" not in detail for detail in details)
            self.unanswered += [detail["error"] for detail in details if "error" in detail]
        for reply in (reply for detail in details for reply in detail.get("replies", ())):
            self.prompt_tokens += reply["prompt_tokens"]
            self.seconds.update(reply["seconds"])
            self.reuse.update(reply["reuse"])

    def summary(self, elapsed: float) -> str:
        names = {"found": "found", "absent": "absent", "cap": "capped", "failed": "failed"}
        outcomes = ", ".join(
            f"{self.outcomes[outcome]:,} {name}" for outcome, name in names.items() if self.outcomes[outcome]
        )
        made = count(self.outcomes.total(), "episode") + (f" ({outcomes})" if outcomes else "")
        lines = [
            made + (f" and {count(self.questions, 'question')}" if self.questions else "") + f" in {duration(elapsed)}."
        ]
        if self.unanswered:
            failed, reason = count(len(self.unanswered), "question"), self.unanswered[-1].rstrip(".")
            lines.append(f"No answer is stored for {failed} ({reason}). The same command asks again.")
        if self.grammar_steps:
            lines.append(f"{self.grammar_steps:,} of {count(self.steps, 'step')} needed the grammar.")
        reuse = self.reuse
        kinds = ("glimpses", "images_reused", "images_encoded"), ("prompt tokens", "tokens_reused", "tokens_evaluated")
        if shares := [
            f"{reuse[hit] / total:.0%} of {what}" for what, hit, miss in kinds if (total := reuse[hit] + reuse[miss])
        ]:
            lines.append(f"Reused {' and '.join(shares)}.")
        if self.seconds and not self.prompt_tokens:
            lines.append(
                "The server reports no token counts, so it could not be checked for dropping earlier glimpses."
            )
        return " ".join(lines)


@dataclass
class _FailureStreak:
    """The failures since the last episode that went well."""

    work: Work
    proven: bool
    failed: list[Task] = field(default_factory=list)
    started: list[Task] = field(default_factory=list)

    def note(self, task: Task, record: Record) -> None:
        if record.episode.outcome != "failed":
            self.proven, self.failed, self.started = True, [], []
            return
        self.failed.append(task)
        if self.proven:
            trials = {task.trial.key for task in self.failed}
            hopeless = len(self.failed) >= _LATER_FAILURES and len(trials) >= _LATER_TRIALS
        else:
            hopeless = len(self.failed) >= min(_FIRST_FAILURES, self.work.episodes_left)
        if hopeless:
            raise FovtuiError(
                f"{record.searcher.name} failed {'episode after episode' if self.proven else 'every episode'}"
                f" ({len(self.failed)} in a row), so the run stopped. The last reason:"
                f" {str(record.episode.reason).rstrip('.')}. Fix that and run the command again, which repeats them;"
                " `fovtui check` may tell more. With ⟨keep_going⟩, failures are recorded and the run carries on."
            )


def do_work(
    study: Study,
    work: Work,
    jobs: int,
    keep_going: bool,
    listener: RunListener,
    cancel: threading.Event | None,
    under_way: Callable[[], None],
    may_save: Callable[[], None],
) -> Tally:
    """`under_way` is called when the first episode has gone well, and `may_save` before anything is stored."""
    tally, streak, start, left = Tally(), _FailureStreak(work, work.proven), time.monotonic(), work.episodes_left

    def show(news: str) -> None:
        made = tally.outcomes.total()
        text = f"{work.title}: {work.episodes - left + made:,} of {count(work.episodes, 'episode')}"
        if tally.outcomes["failed"]:
            text += f", {tally.outcomes['failed']:,} failed"
        if 0 < made < left:
            text += f", about {duration((time.monotonic() - start) / made * (left - made))} left"
        listener.status(f"{text}; {news}" if news else text, work.episodes - left + made, work.episodes)

    def telling(place: str) -> Listener:
        written: Counter[str] = Counter()

        def listen(event: Event) -> None:
            written[event.kind] += len(event.text)
            verb = "thinking" if event.kind == "reasoning" else "answering"
            news = event.text if event.kind == "status" else f"{verb} ({count(written[event.kind], 'character')})"
            show(f"{place}: {news}")

        return listen

    def perform(task: Task, cancel: threading.Event | None) -> Made:
        streak.started.append(task)
        if not task.condition:
            answers = [_answer(task, name, telling(f"{name} question"), cancel) for name in task.questions]
            # What the engine failed to answer says nothing about the model, and is left for a resume to ask.
            with study.transaction():
                may_save()
                add_answers(study, [made for made in answers if "error" not in made.detail])
            return answers
        attempt = SearcherAttempt(study, task.searcher, task.trial, task.condition, task.seed)
        attempt.may_save = may_save
        while not attempt.episode.outcome:
            listener.stepping(attempt)
            attempt.advance(telling(f"glimpse {len(attempt.episode.fixations)}"), cancel)
        return attempt.record

    reopen(study, work.tasks)
    show("")
    # With one job nothing is done ahead: it would take a core from a local model, whose threads wait on each other.
    tasks = with_scenes_ready(staggered(work.tasks, jobs), ahead=jobs // 2)
    try:
        with closing(tasks), closing(_in_flight(perform, tasks, jobs, cancel)) as results:
            for task, made in results:
                tally.add(made)
                show("")
                if tally.outcomes.total() - tally.outcomes["failed"] == 1:
                    under_way()
                if isinstance(made, Record) and not keep_going:
                    streak.note(task, made)
                    pointed = made.episode.found or made.episode.fixations[1:]
                    if pointed and cornered_trials(study, made.searcher) >= _CORNERED_TRIALS:
                        note = " ".join(corner_note(work.title, made.searcher)).rstrip()
                        raise FovtuiError(f"{note} The run stopped. If it does mean that corner, pass ⟨keep_going⟩.")
    except (FovtuiError, Cancelled, KeyboardInterrupt):
        # What stopped the run may have caused the last failures, so a resume repeats them, unless the disk is full.
        with suppress(FovtuiError):
            reopen(study, [] if keep_going else streak.failed + streak.started)
        raise
    listener.reported(work.title, tally.summary(time.monotonic() - start))
    return tally


def _answer(task: Task, question: Question, listen: Listener, cancel: threading.Event | None) -> Answer:
    model = task.searcher
    assert isinstance(model, PromptedModel)
    said, detail = model.ask(task.trial, question, listen, cancel)
    answer = Answer(model.identity.for_questions(), task.trial, question, detail=detail)
    if question == "existence":
        return replace(answer, yes=said)
    return replace(answer, point=said and model.settings.coordinates.point(said))


def staggered(tasks: Sequence[Task], jobs: int) -> list[Task]:
    """The order for several jobs: each opening prompt goes a round early, so the server has cached it for the rest."""
    order = sorted(range(len(tasks)), key=lambda place: place - (jobs - 1) if tasks[place].opens else place)
    return [tasks[place] for place in order]


def with_scenes_ready(tasks: Sequence[Task], ahead: int) -> Generator[Task]:
    """The tasks, with each scene prepared `ahead` tasks before it is needed and held until its last task has begun.

    A picture that cannot be opened is left for its own task to report.
    """
    last = {task.trial.key: place for place, task in enumerate(tasks)}
    held: dict[str, dict[str | None, Future[Scene]]] = {}
    pool = ThreadPoolExecutor(1, "ahead")
    try:
        for place in range(-ahead, len(tasks)):
            for coming in tasks[place + ahead : place + ahead + 1] if ahead else ():
                prepared = held.setdefault(coming.trial.key, {})
                if coming.condition not in prepared:
                    prepared[coming.condition] = pool.submit(_prepare, coming)
            if place >= 0:
                yield tasks[place]
                if last[tasks[place].trial.key] == place:
                    held.pop(tasks[place].trial.key, None)
    finally:
        pool.shutdown(cancel_futures=True)


def _prepare(task: Task) -> Scene:
    scene = open_scene(task.trial)
    if task.condition:
        scene.prepare(task.condition)
    return scene


def _in_flight(
    perform: Callable[[Task, threading.Event | None], T],
    tasks: Iterator[Task],
    jobs: int,
    cancel: threading.Event | None,
) -> Generator[tuple[Task, T]]:
    """Results as they come. On leaving, for whatever reason, tasks under way are cancelled and waited for."""
    if jobs == 1:
        for task in tasks:
            yield task, perform(task, cancel)
        return
    ended: queue.SimpleQueue[Future[T]] = queue.SimpleQueue()
    flying: dict[Future[T], Task] = {}
    leaving = threading.Event()
    with ThreadPoolExecutor(jobs, "episode") as pool:
        try:
            while True:
                for task in itertools.islice(tasks, jobs - len(flying)):
                    flying[future := pool.submit(perform, task, leaving)] = task
                    future.add_done_callback(ended.put)
                if not flying:
                    return
                future = wait_for(ended, cancel)
                yield flying.pop(future), future.result()
        finally:
            leaving.set()
