"""Each finding of a model check, as words and as facts."""

from dataclasses import dataclass
from statistics import fmean
from typing import Any

from fovtui.protocols.check.evidence import Answers, Pointing, Searches
from fovtui.protocols.transcript import verdict
from fovtui.search.episode import MAX_FIXATIONS
from fovtui.searchers.base import Model
from fovtui.searchers.prompted.coordinates import Coordinates
from fovtui.searchers.prompted.model import PromptedModel
from fovtui.stimuli.trial import is_correct
from fovtui.text import count, duration

PAPER_EPISODES = 285 * 9 * 5  # for one model
_REPLY_TOKENS = 60  # a sentence or two, and the directive
_CHARACTERS_A_TOKEN = 3
_EPISODES_LISTED = 8
_USUAL_STEPS = 5  # of an episode, assumed where none was seen to its end


@dataclass(frozen=True)
class Finding:
    topic: str
    lines: tuple[str, ...]
    facts: dict[str, Any]


def loads(model: Model, seconds: float) -> Finding:
    facts, memory = model.provenance, getattr(model.engine, "memory_bytes", None)
    if "server" in facts:
        line = f"served at {facts['server']}"
    else:
        threads = f" with {count(facts['threads'], 'thread')}" if facts.get("threads") else ""
        size = f", using {memory / 1e9:.1f} GB of memory" if memory else ""
        line = f"in {duration(seconds)} on {facts.get('device', 'this machine')}{threads}{size}"
    return Finding("loads", (line,), facts | {"seconds": seconds, "memory_bytes": memory})


def context(model: PromptedModel, glimpse_tokens: int | None) -> Finding:
    size, settings = model.provenance.get("context_tokens"), model.settings
    fit, line = None, "the cost of a glimpse was not measured"
    if glimpse_tokens:
        line = f"a glimpse costs {count(glimpse_tokens, 'token')}"
    if glimpse_tokens and size:
        system, turn = (len(text) // _CHARACTERS_A_TOKEN for text in (settings.prompts.system, settings.prompts.turn))
        room = size - system - settings.max_tokens - settings.thinking
        fit = max(0, room // (glimpse_tokens + turn + _REPLY_TOKENS))
        line += f"; about {fit:,} fit in its {size:,}-token context (an episode has up to {MAX_FIXATIONS})"
    return Finding("context", (line,), {"glimpse_tokens": glimpse_tokens, "context_tokens": size, "glimpses_fit": fit})


def existence(answers: Answers) -> Finding:
    shares = {
        "accuracy": answers.accuracy,
        "present": answers.says(True, present=True),
        "absent": answers.says(False, present=False),
        "yes_bias": answers.says(True, present=False),
    }
    unreadable, pictures = sum(yes is None for _, yes in answers.existence), len(answers.accuracy.by_picture)
    lines = (
        f"right on {shares['accuracy']}, in {count(pictures, 'picture')}"
        + (f"; neither yes nor no on {unreadable:,}" if unreadable else ""),
        f"says yes when the target is there: {shares['present']}",
        f"says yes when it is not (yes-bias): {shares['yes_bias']}",
    )
    facts = {name: share.facts() for name, share in shares.items()} | {"unreadable": unreadable, "pictures": pictures}
    return Finding("existence", lines if pictures else ("not measured",), facts)


def localization(aim: Pointing) -> Finding:
    line = "not measured" if aim.chance is None else f"inside the box on {aim.hits}; chance is {aim.chance:.1%}"
    return Finding("localization", (line,), aim.hits.facts() | {"chance": aim.chance, "above_chance": aim.above_chance})


def coordinates(aim: Pointing, asked: Coordinates) -> Finding:
    known = aim.above_chance
    option = f"⟨coordinates⟩ {aim.fitting}" if known and aim.fitting != asked else None
    if known:
        order = {None: "axis order unclear", False: "x first", True: "y first"}[aim.y_first]
        scale = "pixels" if aim.fitting.pixels else f"0–{aim.fitting.scale}"
        line = f"{scale}, {order}" + (f": pass {option}" if option else ", as it is asked")
    elif aim.hits.n:
        written = f"it writes numbers on 0–{aim.scale}, but " if aim.scale else ""
        line = f"{written}no scale or axis order puts enough of its points on the targets to tell"
    else:
        line = "not measured"
    facts = {"asked": str(asked), "uses": str(aim.fitting) if known else None, "option": option}
    return Finding(
        "coordinates", (line,), facts | {"scale": aim.scale, "y_first": aim.y_first, "in_pixels": aim.fitting.pixels}
    )


def directive_format(searches: Searches) -> Finding:
    line = f"a directive, unaided, in {searches.unaided}" if searches.unaided.n else "not measured"
    return Finding("format", (line,), searches.unaided.facts())


def episodes(searches: Searches) -> Finding:
    lines, facts = [], []
    for record in searches.records:
        trial, episode = record.trial, record.episode
        ending = verdict(record) if episode.outcome else f"Still looking after {count(len(episode.steps), 'glimpse')}."
        lines.append(f"{trial.target}, {searches.condition}: {ending}")
        facts.append(
            {
                "image": trial.image,
                "target": trial.target,
                "present": trial.present,
                "outcome": episode.outcome,
                "reason": episode.reason,
                "steps": len(episode.steps),
                "right": is_correct(record.judgement),
                "on_target": record.right if episode.found and trial.boxes else None,
            }
        )
    if len(lines) > _EPISODES_LISTED + 1:
        lines[_EPISODES_LISTED:] = [f"and {len(lines) - _EPISODES_LISTED} more"]
    shown = tuple(lines) or ("there was no time for one",)
    return Finding("episodes", shown, {"condition": searches.condition, "episodes": facts})


def guided(searches: Searches) -> Finding:
    finds, chance = searches.finds, searches.chance
    lines = (
        f"finds the target, in the right place: {finds}" + ("" if chance is None else f"; chance is {chance:.1%}"),
        f"says FOUND when it is not there: {searches.false_alarms}",
    )
    facts = {
        "found": finds.facts() | {"chance": chance, "above_chance": chance is not None and finds.interval[0] > chance},
        "false_alarms": searches.false_alarms.facts(),
        "seconds_per_step": speed(searches).facts["seconds_per_step"],
    }
    return Finding("guided", lines, facts | episodes(searches).facts)


def speed(searches: Searches, estimate: float | None = None) -> Finding:
    """`estimate` is a step's time by the first glimpse, for a check that had no time for an episode."""
    working = [record.episode for record in searches.records if record.episode.outcome != "failed"]
    steps = [step.seconds for episode in working for step in episode.steps]
    seconds = fmean(steps) if steps else estimate
    if not seconds:
        return Finding(
            "speed",
            ("no step was done in the time",),
            {"seconds_per_step": None, "paper_design_hours": None, "estimated": False},
        )
    lengths = [len(episode.steps) if episode.outcome else max(len(episode.steps), _USUAL_STEPS) for episode in working]
    length = fmean(lengths or [_USUAL_STEPS])
    paper = seconds * length * PAPER_EPISODES
    lines = (
        f"{duration(seconds)} a step" + ("" if steps else ", by the first glimpse and its answers"),
        f"about {duration(paper)} for the paper's design, before reuse:"
        f" {PAPER_EPISODES:,} episodes, if they take {count(round(length), 'step')}",
    )
    facts = {"seconds_per_step": seconds, "paper_design_hours": paper / 3600, "estimated": not steps}
    return Finding("speed", lines, facts)
