"""Episodes that someone chose to see: watched ones, stored ones made again, and duels."""

import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fovtui.engines.weights.gguf import cache_folder
from fovtui.errors import InputError
from fovtui.hashing import key_of
from fovtui.options import LOCAL_ONLY, MODEL_OPTIONS, GroupOptions, ModelOptions
from fovtui.protocols.attempt import SearcherAttempt
from fovtui.protocols.pilot.session import pictures_to_come
from fovtui.search.conditions import parse_condition
from fovtui.search.frame import GLIMPSE_SIZE
from fovtui.searchers.base import Origin, Searcher
from fovtui.searchers.identity import Identity
from fovtui.searchers.prompted.coordinates import Coordinates
from fovtui.searchers.prompted.prompts import read_prompts
from fovtui.searchers.registry import BASELINES
from fovtui.stimuli.sets import SceneSet
from fovtui.stimuli.trial import Trial
from fovtui.study.filters import no_episode, trials_named
from fovtui.study.groups import remember_origin, stored_origin
from fovtui.study.participants import seen_pictures
from fovtui.study.read import finished_record, record_by_id
from fovtui.study.records import Record, Role
from fovtui.study.store import Study


def watched_attempt(study: Study, searcher: Searcher, trial: Trial, condition: str, seed: int) -> SearcherAttempt:
    """An episode that someone chose to see. It is stored apart, so that choosing cannot change a run's results."""
    if searcher.origin:
        remember_origin(study, searcher.identity, searcher.origin)
    return SearcherAttempt(study, searcher, trial, condition, seed, searcher.identity.as_watched())


def trial_number(trials: Sequence[Trial], wanted: str) -> int:
    """The place in a set of the trial named IMAGE:TARGET, or IMAGE where that is enough."""
    found = trials_named(dict(enumerate(trials)), wanted, "set of scenes")
    if len(found) > 1:
        names = "; ".join(sorted(f"{trial.image}:{trial.target}" for trial in found.values())[:12])
        raise InputError(f"{wanted!r} names several trials: {names}. Pass one of them.")
    return next(iter(found))


@dataclass(frozen=True)
class Repeat:
    """All that makes an episode again."""

    origin: Origin
    trial: Trial
    condition: str
    seed: int

    @property
    def scenes(self) -> SceneSet:
        """A set of just this trial."""
        return SceneSet(self.trial.image, self.trial.source or "", (self.trial,))


def can_repeat(who: Identity) -> bool:
    """Whether fovtui can open this searcher again."""
    if who.kind == "model":
        return "prompt" in who.settings or who.is_guided
    return who.kind == "program" and who.name in BASELINES


def repeat_of(study: Study, episode: int, **changes: Any) -> Repeat:
    """A stored episode's settings, with any `changes`: a `model`, or model options by name.

    A person's episode lends its trial and condition to a `model`.
    """
    if not (record := record_by_id(study, episode)):
        raise no_episode(episode)
    model = changes.pop("model", None)
    who, stored = record.searcher, stored_origin(study, record.searcher)
    if not (model or can_repeat(who)):
        raise InputError(f"fovtui cannot run {who.label}, who made episode {episode}. Pass ⟨model⟩ to try its trial.")
    if not record.trial.source:
        raise InputError(f"The study has no picture for episode {episode}. Pass ⟨scenes⟩ and ⟨trial⟩ instead.")
    options = _options(record, stored) if who.kind == "model" and can_repeat(who) else {}
    if model:
        options.pop("mmproj", None)
    if changes.get("server"):
        options = {name: value for name, value in options.items() if name not in LOCAL_ONLY}
    elif who.settings.get("served"):
        _check_server(options.get("server"), episode)
    if changes.get("thinking") is False:
        options.pop("thinking_budget", None)
    elif changes.get("thinking_budget"):
        options.pop("thinking", None)
    name = who.name.removesuffix("-guided") if who.is_guided else who.name
    seeded = who.kind in ("model", "program") and record.rater.isdecimal()
    # It is named after the group that it repeats. What sets it apart is added to that, in brackets.
    label = None if model else (who.label or "").partition(" (")[0] or None
    return Repeat(
        Origin(model or stored.get("model", name), ModelOptions(**options | changes), label),
        record.trial,
        parse_condition(record.condition if who.kind != "eye-tracker" else "sharp"),
        int(record.rater) if seeded else 0,
    )


def _check_server(server: str | None, episode: int) -> None:
    if not server:
        raise InputError(f"Episode {episode} came from a server that this study does not name. Pass ⟨server⟩ URL.")
    # A study may be someone else's, and a key goes only where its owner sends it.
    if os.environ.get("FOVTUI_API_KEY"):
        raise InputError(f"Episode {episode} came from {server}. To send your API key there, pass ⟨server⟩ {server}.")


def _options(record: Record, stored: dict[str, Any]) -> dict[str, Any]:
    settings = record.searcher.settings
    options = {name: stored[name] for name in MODEL_OPTIONS if name in stored}
    options |= {name: settings[name] for name in GroupOptions.declared() if name in settings}
    if "mmproj" in options:
        options["mmproj"] = Path(options["mmproj"])
    if record.searcher.is_guided:
        return options | {"guided": True}
    if settings.get("served") and "server" not in options:
        options["server"] = record.provenance.get("server")
    if "thinking" in settings:
        options |= {"thinking": bool(settings["thinking"]), "thinking_budget": settings["thinking"] or None}
    coordinates = settings.get("coordinates", "0-1")
    scale = Coordinates.named(coordinates, settings.get("glimpse_size", GLIMPSE_SIZE))
    prompt = _prompt_file(settings["prompt"], scale, stored.get("prompt"))
    return options | {"coordinates": coordinates, "prompt": prompt}


def _prompt_file(wording: str, coordinates: Coordinates, original: str | None) -> Path | None:
    """A file with this wording: the original if it still has it, or else a copy. None for the built-in prompts."""
    for path in (None, Path(original)) if original else (None,):
        with suppress(InputError, OSError):
            if str(read_prompts(path).asking_in(coordinates)) == wording:
                return path
    copy = cache_folder() / "prompts" / key_of(wording) / Path(original or "prompt.txt").name
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.write_text(wording, encoding="utf-8")
    return copy


def check_pilot_unspoilt(study: Study, participant: str, trials: Sequence[Trial]) -> None:
    if pictures_to_come(study, participant) & {trial.picture for trial in trials}:
        raise InputError(
            f"{participant} has yet to see these pictures in the pilot, and a duel would give them away."
            " Finish the pilot first, or pass other ⟨scenes⟩."
        )


@dataclass(frozen=True)
class Duel:
    study: Study
    searcher: Searcher
    participant: str
    condition: str
    seed: int
    display: str

    def next_record(self, trials: Sequence[Trial], start: int = 0) -> Record:
        """The person's next search: the first picture from `start` on that is new to them, or else a repeat."""
        seen = seen_pictures(self.study, self.participant)
        start %= len(trials)
        trial = next((each for each in (*trials[start:], *trials[:start]) if each.picture not in seen), trials[start])
        who = Identity("duel", "duel", {"display": self.display})
        role: Role = "repeat" if trial.picture in seen else "measured"
        return Record(who, self.condition, trial, self.participant, role=role)

    def model_episode(self, trial: Trial, cancel: threading.Event) -> Record:
        """The model's episode on this trial: the stored one, or else a new one."""
        attempt = watched_attempt(self.study, self.searcher, trial, self.condition, self.seed)
        in_run = replace(attempt.record, searcher=attempt.record.searcher.as_run())
        stored = finished_record(self.study, in_run) or finished_record(self.study, attempt.record)
        return stored or attempt.finish(cancel=cancel)
