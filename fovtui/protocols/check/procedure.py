"""Checking a model, by a plan that depends on the time and never on the answers. Nothing is written to a study.

A prompted model is asked about one picture after another, for two thirds of the time, and then searches eight short
episodes. A guided model searches whole episodes for all of the time.
"""

import math
import shlex
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import zip_longest
from statistics import fmean
from typing import Any, Self

from fovtui.engines.base import EngineFault, Event, Message
from fovtui.errors import Cancelled, FovtuiError, InputError
from fovtui.jobs import Progress
from fovtui.options import CheckOptions
from fovtui.protocols.attempt import SearcherAttempt
from fovtui.protocols.check import findings
from fovtui.protocols.check.evidence import Answers, Pointing, Searches, pointing
from fovtui.protocols.check.findings import Finding
from fovtui.protocols.check.verdict import Requirement, requirements, verdict_on
from fovtui.search.conditions import GUIDED_DEFAULT, ON_SCREEN_DEFAULT, parse_condition
from fovtui.search.episode import MAX_FIXATIONS
from fovtui.searchers.base import Model, Origin, Searcher
from fovtui.searchers.prompted.coordinates import WrongScale
from fovtui.searchers.prompted.model import PromptedModel, Question
from fovtui.searchers.registry import BASELINES, find_searchers
from fovtui.stimuli.drawn.objects import other_trials
from fovtui.stimuli.sets import SceneSet, load_set
from fovtui.stimuli.trial import Trial
from fovtui.text import duration

TRIALS_A_PICTURE = 18  # a new picture is the cost, so each is asked many questions
_QUESTIONS_SHARE = 2 / 3
_EPISODES, _STEPS = 8, 6
_PRESENT_TO_ABSENT = 3  # giving up takes about four times as many looks as finding
_UNAIDED_TRIES = 2
_UNAIDED_TOKENS = 48  # a model that rambles would spend the time on a few answers
_POLL_SECONDS = 0.05


class Budget:
    """The time that a check has. Engines are given `over`, which is set when it runs out or the user cancels."""

    def __init__(self, seconds: float, cancel: threading.Event, status: Callable[[str], None]) -> None:
        self.seconds, self.status, self.cancel = seconds, status, cancel
        self.over = threading.Event()
        self.faults: list[str] = []  # of the engine: they say nothing about the model's eyes
        self.ran_short = False  # whether the time kept it from a trial
        self._start = time.monotonic()

    def __enter__(self) -> Self:
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.over.set()

    def _watch(self) -> None:
        while self.spent < self.seconds and not self.cancel.is_set() and not self.over.wait(_POLL_SECONDS):
            pass
        self.over.set()

    @property
    def spent(self) -> float:
        return time.monotonic() - self._start

    @contextmanager
    def until_over(self) -> Iterator[None]:
        """A reply that is under way when the time runs out is dropped."""
        try:
            yield
        except Cancelled:
            if self.cancel.is_set():
                raise
            self.ran_short = True

    def listen(self, event: Event) -> None:
        """A failing server is asked again in silence, so its error would be lost if the time ran out meanwhile."""
        if event.fault:
            self.status(event.text)
            self.faults.append(event.fault)


def check(
    origin: Origin,
    options: CheckOptions,
    *,
    status: Callable[[str], None] = lambda doing: None,
    told: Callable[[str], None] = lambda note: None,
    progress: Progress | None = None,
    cancel: threading.Event | None = None,
) -> Generator[Finding, None, None]:
    """Finds, downloads, loads and closes the model. The first finding is `model`, and the last is `verdict`."""
    if origin.model in BASELINES:
        raise InputError(f"{origin.model} is a baseline, not a model. `fovtui run ⟨model⟩ {origin.model}` measures it.")
    if options.condition:
        options = replace(options, condition=parse_condition(options.condition))
    scenes, cancel, seconds = (
        load_set(options.scenes, options.target),
        cancel or threading.Event(),
        options.minutes * 60,
    )
    for note in scenes.notes:
        told(note)
    if origin.options.server:
        with Budget(seconds, cancel, status) as asking:
            model = _served(origin, asking)
        seconds -= asking.spent
    else:
        [model] = find_searchers(origin, progress=progress, cancel=cancel)
    assert isinstance(model, Model)
    with Budget(seconds, cancel, status) as budget, closing(model):
        model.load(lambda event: status(event.text), cancel)
        line = f"{model.identity.name}, on the {scenes.name} scenes, for at most {options.minutes:g} min"
        yield Finding("model", (line,), {"model": model.identity.name, "settings": model.identity.settings})
        yield from examine(model, scenes, options, budget)


def _served(origin: Origin, budget: Budget) -> Searcher:
    """The waits between retries double. There are only so many that a failing server's error comes in time."""
    retries = min(origin.options.retries, int(math.log2(max(budget.seconds, 1))))
    budget.status(f"asking the server for {origin.model}")
    with budget.until_over():
        return find_searchers(replace(origin, options=replace(origin.options, retries=retries)), cancel=budget.over)[0]
    raise FovtuiError(
        f"The server did not answer within {duration(budget.seconds)}. See that it is up, or allow more ⟨minutes⟩."
    )


def examine(model: Model, scenes: SceneSet, options: CheckOptions, budget: Budget) -> Iterator[Finding]:
    """The findings about a loaded model."""
    loading, to_pass, advice = budget.spent, list[str](), list[str]()
    scored = [trial for trial in scenes.trials if trial.present is not None]
    trials = _in_turn(scored or scenes.trials[:_EPISODES], _PRESENT_TO_ABSENT)[: options.limit]
    if isinstance(model, PromptedModel):
        pictures = list(by_picture(scored, options.limit, other_objects=not scenes.target))
        tokens, glimpse_seconds = _first_glimpse(model, (pictures[0] if pictures else trials)[0], budget)
        # Weights are read when they are first used, so only now is the memory known.
        yield findings.loads(model, loading)
        yield (context := findings.context(model, tokens))
        answers = ask(model, pictures, budget)
        aim = pointing(
            answers.localization, replace(model.settings.coordinates, glimpse_size=model.settings.glimpse_size)
        )
        yield findings.existence(answers)
        yield findings.localization(aim)
        yield findings.coordinates(aim, model.settings.coordinates)
        # Whatever the options say, the episodes show what the model writes unaided.
        fitted = model.varied(coordinates=aim.fitting, grammar=False)
        searches = _search(fitted, trials[:_EPISODES], options.condition or ON_SCREEN_DEFAULT, _STEPS, budget)
        yield findings.directive_format(searches)
        estimate = glimpse_seconds and glimpse_seconds + fmean(answers.pointing_seconds or [0])
        table = requirements(searches, answers, aim)
        to_pass, advice = _advice(model, aim, searches, context.facts["glimpses_fit"], table)
    else:
        searches = _search(model, trials, options.condition or GUIDED_DEFAULT, MAX_FIXATIONS, budget)
        yield findings.loads(model, loading)
        yield findings.guided(searches)
        estimate, table, to_pass = None, requirements(searches), ["⟨guided⟩"]
    yield findings.episodes(searches)
    yield findings.speed(searches, estimate)
    if budget.faults:
        advice.append(
            f"Failures, with those that were tried again: {len(budget.faults)}. The last: {budget.faults[-1]}"
        )
    more = "Use more labelled trials, both present and absent (⟨scenes⟩, ⟨limit⟩)."
    if not scored:
        more = "These scenes have no labels. Use labelled ones, such as the built-in set."
    elif budget.ran_short:
        more = "Allow more ⟨minutes⟩."
    elif unfinished := sum(not record.episode.outcome for record in searches.records):
        more = f"{unfinished} of its episodes had no answer after {_STEPS} glimpses. `fovtui run` lets them go on."
    found = verdict_on(f"On the {scenes.name} scenes, {model.identity.name}", table, to_pass, advice, more)
    yield replace(found, facts=found.facts | {"scenes": scenes.name})


def _advice(
    model: PromptedModel, aim: Pointing, searches: Searches, glimpses_fit: int | None, table: dict[str, Requirement]
) -> tuple[list[str], list[str]]:
    """The options to pass to `watch` and `run`, and what else to know."""
    settings, unaided, options, advice = model.settings, searches.unaided, [], []
    if aim.above_chance and aim.fitting != settings.coordinates:
        options.append(f"⟨coordinates⟩ {aim.fitting}")
    if unaided.n >= 3 and unaided.count < unaided.n / 2 and not settings.grammar:
        options.append("⟨grammar⟩")
        advice.append("It seldom writes a directive unaided: ⟨grammar⟩ saves asking twice on every step.")
    if glimpses_fit is not None and glimpses_fit < (settings.memory or MAX_FIXATIONS):
        advice.append(
            f"Searches beyond about {glimpses_fit} glimpses will be capped. Raise the context, or pass ⟨memory⟩."
        )
    if model.origin and model.provenance.get("glimpse_grid") and any(each.met is False for each in table.values()):
        advice.append(f"It may search when it is guided: `fovtui check {shlex.quote(model.origin.model)} ⟨guided⟩`.")
    return options, advice


def _in_turn(trials: Sequence[Trial], present_first: int = 1) -> list[Trial]:
    """So many present trials, then an absent one, then an unscored one, and so on."""
    present, absent, unscored = ([trial for trial in trials if trial.present is kind] for kind in (True, False, None))
    turns = zip_longest(*(present[start::present_first] for start in range(present_first)), absent, unscored)
    return [trial for turn in turns for trial in turn if trial]


def by_picture(trials: Sequence[Trial], limit: int, *, other_objects: bool) -> Iterator[list[Trial]]:
    """The trials to ask about each picture. A drawn scene may add other objects that it holds or lacks."""
    pictures: dict[str | None, list[Trial]] = defaultdict(list)
    for trial in _in_turn(trials):
        pictures[trial.picture].append(trial)
    for own in pictures.values():
        if limit <= 0:
            return
        others = other_trials(own[0], TRIALS_A_PICTURE // 2) if other_objects and len(own) == 1 else []
        yield (asked := _in_turn(own + others)[: min(TRIALS_A_PICTURE, limit)])
        limit -= len(asked)


def _first_glimpse(model: PromptedModel, trial: Trial, budget: Budget) -> tuple[int | None, float | None]:
    """Its tokens, and the seconds to encode and read it. The first questions need that picture anyway."""
    settings, shown = replace(model.settings, max_tokens=1, thinking=0), model.question(trial, "existence")

    def tokens(message: Message) -> int:
        return model.engine.reply(settings.request((message,), 0), budget.listen, budget.over).prompt_tokens

    budget.status("measuring a glimpse")
    with budget.until_over():
        try:
            bare, start = tokens(replace(shown, picture=None)), time.monotonic()
            whole = tokens(shown)
            return whole - bare if whole else None, time.monotonic() - start
        except EngineFault as error:
            budget.faults.append(str(error))
    return None, None


def ask(model: PromptedModel, pictures: Sequence[Sequence[Trial]], budget: Budget) -> Answers:
    answers, needed_grammar = Answers(), defaultdict[str, list[bool]](list)

    def put(trial: Trial, question: Question) -> tuple[bool, Any]:
        # A model that has needed the grammar every time gets it at once, which halves the asking.
        needed = needed_grammar[question]
        unaided = len(needed) < _UNAIDED_TRIES or not all(needed)
        said, detail = model.ask(
            trial, question, budget.listen, budget.over, unaided_tokens=_UNAIDED_TOKENS if unaided else 0
        )
        if "error" in detail:
            budget.faults.append(detail["error"])
        else:
            needed.append(detail["replies"][-1]["grammar"])
        return "error" not in detail, said

    with budget.until_over():
        for trials in pictures:
            if budget.spent > _QUESTIONS_SHARE * budget.seconds:
                budget.ran_short = True
                break
            for trial in trials:
                number = len(answers.existence) + len(answers.lost) + 1
                budget.status(f"trial {number}: asking about the {trial.target} in {trial.image}")
                answered, yes = put(trial, "existence")
                if not answered:
                    answers.lost.append(trial)
                    continue
                answers.existence.append((trial, yes))
                start = time.monotonic()
                answered, pair = put(trial, "localization") if trial.present and trial.boxes else (False, None)
                if answered:
                    answers.localization.append((trial, pair))
                    answers.pointing_seconds.append(time.monotonic() - start)
    return answers


def _search(searcher: Searcher, trials: Sequence[Trial], condition: str, steps: int, budget: Budget) -> Searches:
    searches = Searches(condition)
    with budget.until_over():
        for number, trial in enumerate(trials, 1):
            attempt = SearcherAttempt(None, searcher, trial, condition, 0)
            try:
                while not attempt.episode.outcome and len(attempt.episode.steps) < steps:
                    budget.status(f"episode {number}, glimpse {len(attempt.episode.fixations)}")
                    attempt.advance(budget.listen, budget.over)
            except WrongScale as error:
                attempt.save(attempt.episode.end("failed", str(error)))
            finally:
                if attempt.episode.steps or attempt.episode.outcome:
                    searches.records.append(attempt.record)
            if attempt.episode.outcome == "failed":
                budget.faults.append(str(attempt.episode.reason))
    return searches
