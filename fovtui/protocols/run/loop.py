"""The one run loop, under the command, the screen and the API: each model in turn does what is left of a design."""

import re
import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

from fovtui.engines.weights import catalog
from fovtui.engines.weights.library import is_installed
from fovtui.errors import FovtuiError, InputError, Unreachable
from fovtui.hashing import key_of
from fovtui.jobs import Progress
from fovtui.protocols.attempt import SearcherAttempt
from fovtui.protocols.design import Design, keep_design
from fovtui.protocols.run.tasks import RunListener, Tally, do_work
from fovtui.protocols.run.work import StandIn, Work, work_left
from fovtui.search.conditions import parse_condition, parse_conditions
from fovtui.searchers.base import Origin, Searcher
from fovtui.searchers.identity import label_among, short
from fovtui.searchers.prompted.model import PromptedModel
from fovtui.searchers.registry import BASELINES, find_searchers
from fovtui.stimuli.sets import load_set
from fovtui.stimuli.trial import Trial, balanced
from fovtui.study.groups import remember_origin
from fovtui.study.records import SHARD, UNFINISHED
from fovtui.study.resume import corner_note, cornered_trials, decided_episodes, recent_step_times, stored_label
from fovtui.study.searchers import has_searcher
from fovtui.study.store import Study
from fovtui.study.trials import as_stored
from fovtui.study.write import add_searchers, add_trials
from fovtui.text import count

MAX_EPISODES = 5_000_000
_MOST_SEEDS_AT_ONCE = 6  # two batches of three; more would take memory and save no time
_COUNTING_WAIT_S = 20
_REPEATED = 3  # episodes, to see that a function is the one that made its group


class Shard(NamedTuple):
    number: int  # from 1
    of: int

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"\s*([0-9]{1,6})\s*/\s*([0-9]{1,6})\s*", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise InputError(f"⟨shard⟩ takes I/N with I from 1 to N, such as 2/8, not {text!r}.")
        return cls(int(match[1]), int(match[2]))


@dataclass
class RunResult:
    made: int = 0  # episodes
    failed: int = 0  # of the design's episodes, in this run or an earlier one


class Run:
    """A design with its scenes opened and checked. Add its `models`, then `count` its work or `start` it."""

    def __init__(self, design: Design) -> None:
        self.design, options = design, design.options
        self.options = replace(options, condition=parse_conditions(options.condition))
        self.shard = None if options.shard is None else Shard.parse(options.shard)
        self.wanted = design.models()
        self.models: list[list[Searcher]] = []  # each at its temperatures
        self._enrolled: dict[int, str] = {}  # the searchers' labels, by their row ids in the study
        if servers := [origin.options.server for origin, _ in self.wanted if origin.options.server]:
            from fovtui.engines.server.http import check_key_owner

            check_key_owner(servers)
        elif options.jobs > 1:
            raise InputError(
                "⟨jobs⟩ needs ⟨server⟩: a local model already uses every core. To split a study, use ⟨shard⟩."
            )
        scenes = load_set(options.scenes, options.target)
        self.trials, self.notes = (
            tuple(balanced(scenes.trials, options.limit) if options.limit else scenes.trials),
            scenes.notes,
        )
        temperatures = max((len(swept) for _, swept in self.wanted), default=0) or 1
        if len(self.share) * len(self.options.condition) * temperatures * options.seeds > MAX_EPISODES:
            raise InputError(f"A run takes at most {MAX_EPISODES:,} episodes a model. Split the design with ⟨shard⟩.")

    @property
    def share(self) -> tuple[Trial, ...]:
        """This shard's trials. Absent ones take longer, so they are dealt out evenly, whatever the order of the set."""
        if not self.shard:
            return self.trials
        dealt = sorted(self.trials, key=lambda trial: (str(trial.present), trial.key))
        mine = {trial.key for trial in dealt[self.shard.number - 1 :: self.shard.of]}
        return tuple(trial for trial in self.trials if trial.key in mine)

    @property
    def size(self) -> str:
        factors = count(len(self.share), "trial"), count(len(self.options.condition), "condition")
        shard = f"Shard {self.shard.number}/{self.shard.of}: " if self.shard else ""
        searchers = count(sum(len(temperatures) or 1 for _, temperatures in self.wanted), "searcher")
        return shard + " × ".join([*factors, count(self.options.seeds, "seed"), searchers])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for searchers in self.models:
            searchers[0].close()

    def find_models(self, progress: Progress | None = None, cancel: threading.Event | None = None) -> None:
        """Download them and ask their servers. This is the last that can be checked before a study is touched."""
        for origin, temperatures in self._wanted():
            self._add(find_searchers(origin, temperatures, progress=progress, cancel=cancel))

    def _wanted(self) -> list[tuple[Origin, list[float]]]:
        if not self.wanted:
            raise InputError(
                "There is nothing to run. Pass ⟨model⟩ NAME, or a design file with a [searchers.NAME] table."
            )
        return self.wanted

    def _add(self, searchers: list[Searcher]) -> None:
        """A baseline is the same searcher whatever its options, and is added once."""
        keys = {searcher.identity.key for searcher in searchers}
        twins = [other.identity for model in self.models for other in model if other.identity.key in keys]
        self.models.append(searchers)
        label = searchers[0].identity.label
        if twins and twins[0].label != label and not isinstance(searchers[0], StandIn):
            raise InputError(
                f"{twins[0].label or twins[0].name} and {label} are the same model with the same settings, and would"
                " be one group. Change a setting, or serve the two under different names."
            )
        if len(twins) == len(keys) and twins[0].label == label:
            self.models.pop()[0].close()

    def count(self, study: Study | None, cancel: threading.Event | None = None) -> list[Work]:
        """What each model has left to do, and how long its latest episodes took. Nothing is loaded or written."""
        if not self.models:
            for origin, temperatures in self._wanted():
                self._add(_found_at_once(origin, temperatures, bool(study), cancel))
        self.trials = as_stored(study, self.trials, to_store=False) if study else self.trials
        works, asked, share = [], set(), self.share
        for searchers, title in zip(self.models, self._titles(study), strict=True):
            # Groups that differ only in how they search share their one-shot answers.
            asker = searchers[0].identity.for_questions().key
            options = replace(self.options, questions=self.options.questions and asker not in asked)
            asked.add(asker)
            works.append(work := work_left(study, title, searchers, share, options))
            if study:
                work.timed = {condition: _recent_times(study, searchers, condition) for condition in options.condition}
        return works

    def jobs(self, work: Work) -> int:
        """Of a local model's work, only generating gains from a batch, and without thinking it does little of that."""
        settings = work.searchers[0].identity.settings
        if settings.get("served"):
            return self.options.jobs
        is_model = isinstance(work.searchers[0], PromptedModel)
        return min(self.options.seeds, _MOST_SEEDS_AT_ONCE) if is_model and settings.get("thinking") else 1

    def _titles(self, study: Study | None) -> list[str]:
        """What to call each model: its label in the study, if it is one group and has one."""
        firsts = [searchers[0].identity for searchers in self.models]
        stems = [identity.label or identity.short_name for identity in firsts]
        bare = [replace(each, settings=each.settings | {"temperature": None}) for each in firsts]
        titles = []
        for searchers, stem, identity in zip(self.models, stems, bare, strict=True):
            label = stored_label(study, searchers[0].identity)[0] if study and len(searchers) == 1 else None
            rivals = [other for name, other in zip(stems, bare, strict=True) if name == stem]
            titles.append(label or label_among(identity, rivals, stem))
        return titles

    def start(
        self, study: Study, listener: RunListener | None = None, cancel: threading.Event | None = None
    ) -> RunResult:
        """Whatever stops it, each finished episode is in the study, and the same run resumes.

        With one job, searchers decide in the caller's thread, where Ctrl-C and a debugger reach them.
        """
        listener, result = listener or RunListener(), RunResult()
        self.trials = as_stored(study, self.trials)
        if self.wanted:
            keep_design(study, self.design)
            study.set_note(UNFINISHED, True)
        for message in filter(None, [add_trials(study, self.trials), *self._enrol(study)]):
            listener.told(message)
        for searchers, title in zip(self.models, self._titles(study), strict=True):
            work = work_left(study, title, searchers, self.share, self.options)
            listener.reported(title, str(work))
            with closing(searchers[0]):
                outcomes = self._do(study, work, listener, cancel).outcomes
            result.made += outcomes.total()
            result.failed += work.failed + outcomes["failed"]
            for each in searchers:
                if cornered_trials(study, each.identity):
                    listener.told(" ".join(corner_note(title, each.identity)).rstrip())
        self._note_shard(study, complete=True)
        if self.wanted:
            study.set_note(UNFINISHED, False)
        return result

    def _do(self, study: Study, work: Work, listener: RunListener, cancel: threading.Event | None) -> Tally:
        if work.is_done:
            return Tally()
        first, jobs, planned = work.searchers[0], self.jobs(work), len(work.tasks)
        for searcher in work.searchers:
            searcher.load(lambda event: listener.status(f"{work.title}: {event.text}"), cancel, jobs)
        work.take_room(first.provenance.get("context_tokens"))
        if not work.tasks:
            return Tally()
        if len(work.tasks) > planned:
            listener.reported(work.title, str(work))
        if isinstance(first, PromptedModel) and (shortfall := first.engine.shortfall(first.settings.memory)):
            listener.told(shortfall)
        jobs = first.provenance.get("replies_at_once", jobs)
        # A shard that never gets going leaves no note, which would report it as unfinished for ever.
        under_way = partial(self._note_shard, study, complete=False)
        return do_work(
            study,
            work,
            jobs,
            self.options.keep_going,
            listener,
            cancel,
            under_way,
            partial(self._require_groups, study),
        )

    def _enrol(self, study: Study) -> list[str]:
        """Label the searchers together, keep where they came from, and say what the user might not expect."""
        searchers, messages = [searcher for model in self.models for searcher in model], []
        with study.transaction():
            rows = add_searchers(study, [searcher.identity for searcher in searchers])
            for searcher in searchers:
                identity = searcher.identity
                if searcher.origin:
                    remember_origin(study, identity, searcher.origin)
                label, hidden = stored_label(study, identity)
                self._enrolled[rows[identity.key]] = str(label)
                if hidden:
                    messages.append(f"{label} is hidden from reports. `fovtui groups restore` brings it back.")
                if lost := identity.settings.get("not_applied"):
                    messages.append(f"{label} runs without these settings, which its server does not apply: {lost}.")
                if identity.label and not str(label).startswith(identity.label):
                    messages.append(
                        f"This study knows {identity.label} as {label}. `fovtui groups rename` changes that."
                    )
        return messages

    def _require_groups(self, study: Study) -> None:
        """A group that was removed meanwhile must not come back in part, nor its shard be called complete."""
        for row, label in self._enrolled.items():
            if not has_searcher(study, row):
                raise FovtuiError(
                    f"{label} was removed from the study, so the run stopped. Start it again to remake it."
                )

    def _note_shard(self, study: Study, *, complete: bool) -> None:
        """The note holds what all shards of one design share, in words too, so that a mismatch can be named."""
        if not self.shard:
            return
        identities = [searcher.identity for model in self.models for searcher in model]
        trials, keys = sorted(trial.key for trial in self.trials), sorted(identity.key for identity in identities)
        conditions, (index, of) = sorted(self.options.condition), self.shard
        values = defaultdict(set)
        for identity in identities:
            values["model"].add(identity.short_name)
            for name, value in identity.settings.items():
                values[name.replace("_", "-")].add(short(value))
        options = {
            "scenes, target or limit": f"{count(len(trials), 'trial')} #{key_of(trials)[:6]}",
            "conditions": ", ".join(conditions),
            "seeds": str(self.options.seeds),
            "the number of shards": str(of),
        } | {name: ", ".join(sorted(texts)) for name, texts in values.items()}
        design = key_of(trials, keys, conditions, self.options.seeds, of)
        note = {
            "design": design,
            "index": index,
            "count": of,
            "complete": complete,
            "options": options,
            "searchers": keys,
        }
        with study.transaction():
            self._require_groups(study)
            study.set_note(f"{SHARD}{design}:{index}", note)


def _recent_times(study: Study, searchers: Sequence[Searcher], condition: str) -> list[Sequence[float]]:
    """Watched episodes tell the pace too."""
    own = [identity for each in searchers for identity in (each.identity, each.identity.as_watched())]
    return [times for identity in own for times in recent_step_times(study, identity, condition)]


def _found_at_once(
    origin: Origin, temperatures: Sequence[float], has_study: bool, cancel: threading.Event | None
) -> list[Searcher]:
    """Without a download, or a long wait for a server. Without a study to find its group in, no server is asked."""
    options, caveat = origin.options, ""
    if (
        origin.model not in BASELINES
        and not options.server
        and catalog.entry(origin.model)
        and not is_installed(origin.model)
    ):
        caveat = "after its download"
    elif has_study or not options.server or origin.model in BASELINES:
        impatient = replace(options, retries=0, timeout=min(options.timeout, _COUNTING_WAIT_S))
        try:
            return find_searchers(replace(origin, options=impatient), temperatures, download=False, cancel=cancel)
        except Unreachable:
            caveat = "at most: its server is down, and only that can tell which group it is"
    return [StandIn(origin, temperature, caveat) for temperature in temperatures or [options.temperature]]


def time_two_episodes(work: Work, listener: RunListener, cancel: threading.Event | None) -> None:
    """One with the target and one without, which takes longer. Neither is stored."""
    sample = {task.trial.present: task for task in reversed(work.tasks) if task.condition}
    with closing(work.searchers[0]):
        for task in sample.values():
            task.searcher.load(lambda event: listener.status(event.text), cancel)
            attempt = SearcherAttempt(None, task.searcher, task.trial, str(task.condition), task.seed)
            while not attempt.episode.outcome:
                listener.stepping(attempt)
                listener.status(f"timing {work.title}, glimpse {len(attempt.episode.fixations)}")
                attempt.advance(cancel=cancel)
            if attempt.episode.outcome == "failed":
                raise FovtuiError(f"{work.title} failed an episode: {attempt.episode.reason}")
            work.timed.setdefault("", []).append(attempt.record.durations_ms)


def check_same_searcher(study: Study, searcher: Searcher, trials: Sequence[Trial]) -> None:
    """Refuse a function that does not make its group's episodes as they are stored. Nothing is stored.

    It makes three again, taken in turn from the longest ones of each condition and outcome.
    """
    if not (stored := decided_episodes(study, searcher.identity)):
        return
    label = stored_label(study, searcher.identity)[0]
    current = {trial.key: trial for trial in as_stored(study, trials, to_store=False)}
    advice = "Take another name or other settings, or pass resume=True if it is the same searcher."
    checked = 0
    for record in stored:
        try:
            trial = current.get(record.trial.key, record.trial)
            attempt = SearcherAttempt(None, searcher, trial, parse_condition(record.condition), int(record.rater))
        except (FovtuiError, ValueError):  # its picture is gone, or it was imported
            continue
        was = record.episode
        while (
            not attempt.episode.outcome and attempt.episode.fixations == was.fixations[: len(attempt.episode.fixations)]
        ):
            attempt.advance()
        now = attempt.episode
        if (now.fixations, now.outcome, now.found) != (was.fixations, was.outcome, was.found):
            raise InputError(
                f"This function does not repeat episode {record.id} of {label}, and cannot join it. {advice}"
                " A function repeats itself if it takes its chance from turn.seed."
            )
        if (checked := checked + 1) == _REPEATED:
            return
    if not checked:
        raise InputError(f"No episode of {label} can be made again, to see that this function made them. {advice}")
