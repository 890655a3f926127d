"""An episode as text to read: how it went, its steps, and the conversation that a model was given."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from fovtui.options import COORDINATES
from fovtui.search.episode import Directive, Step
from fovtui.search.frame import GLIMPSE_SIZE
from fovtui.searchers.prompted.coordinates import Coordinates
from fovtui.searchers.prompted.parser import read_directive
from fovtui.searchers.prompted.prompts import Prompts, correction, recorded_prompts, utterances
from fovtui.study.records import Record
from fovtui.text import with_flags

_GAUGE_LOGITS = 18


def outcome_name(record: Record) -> str:
    """The outcome or, where that was a mistake, its kind."""
    if (judgement := record.judgement) in ("miss", "false alarm", "wrong place"):
        return judgement
    return record.episode.outcome or "interrupted"


def verdict(record: Record) -> str:
    """It names the last fixation by its number, as the marks on the picture do: the start is fixation 0."""
    trial, episode = record.trial, record.episode
    at = f"at fixation {len(episode.fixations) - 1}"
    truth = f"the {trial.target} {'is' if trial.present else 'is not'} there"
    reason = with_flags(episode.reason or "")
    match episode.outcome:
        case "failed":
            return f"Failed {at}: {reason}"
        case "cap":
            ending = f"{'Stuck on one LOOK, with no' if record.stuck else 'No'} decision {at}" + (
                "." if trial.present is None else f"; {truth}."
            )
            return f"{ending} Why: {reason}" if episode.reason else ending
        case "undecided":
            return f"Ended {at}. No decision was recorded."
        case None | "interrupted":
            return f"Interrupted {at}."
    said = f"{episode.outcome.upper()} {at}"
    if trial.present is None:
        return f"{said}. Without labels, it is not scored."
    if record.judgement == "wrong place":
        return f"{said}. Right decision, wrong place."
    if not record.right:
        return f"{said}. Wrong: {truth}."
    return f"{said}. Right, and at the right place." if episode.found and trial.boxes else f"{said}. Right: {truth}."


def brief(directive: Directive | None) -> str:
    """For a log: `LOOK   0.71, 0.64`."""
    if not directive:
        return "no directive"
    return f"{directive.kind:<6} " + ("{:.2f}, {:.2f}".format(*directive.point.fractions) if directive.point else "")


def evidence_of(step: Step) -> tuple[float, float] | None:
    """A guided model's evidence that the target is in the fovea, and the threshold that it has to pass."""
    match step.detail:
        case {"evidence": int() | float() as evidence, "threshold": int() | float() as threshold}:
            return evidence, threshold
    return None


def evidence_share(evidence: float, threshold: float) -> float:
    """How full a gauge is whose middle is the threshold."""
    return min(1.0, max(0.0, 0.5 + (evidence - threshold) / _GAUGE_LOGITS))


_SENTENCE_START = re.compile(r"^|(?<=[^\d\s][.!] )")
_DIRECTIVE_REACH = 200  # how far from the end of an answer its directive is looked for


class Passage(NamedTuple):
    heading: str
    text: str


def without_directive(step: Step) -> str:
    """The answer less the directive that closes it, for where that is shown apart.

    >>> from fovtui.search.episode import absent
    >>> [without_directive(Step(absent(), answer=text)) for text in ("No cup. **ABSENT**", "ABSENT\\nI am sure.")]
    ['No cup.', 'ABSENT\\nI am sure.']
    """
    answer = step.answer.strip()
    above, _, line = answer.rpartition("\n")
    if step.directive and "{" not in line:  # an object may hold reasons too
        starts = [match.start() for match in _SENTENCE_START.finditer(line, max(len(line) - _DIRECTIVE_REACH, 0))]
        for start in reversed(starts):
            if read_directive(line[start:]):
                return f"{above}\n{line[:start]}".strip()
    return answer


def _replies(step: Step) -> list[dict[str, Any]]:
    """An imported step's detail may hold anything."""
    replies = step.detail.get("replies")
    return [reply for reply in replies if isinstance(reply, dict)] if isinstance(replies, list) else []


def tokens_of(step: Step) -> int:
    """All that the model wrote, reasoning and second replies included. 0 where it is not known."""
    return sum(tokens for reply in _replies(step) if isinstance(tokens := reply.get("reply_tokens"), int))


def unread_replies(step: Step) -> list[str]:
    """Those with no usable directive, after which the model was asked again."""
    return [str(reply.get("raw") or "").strip() for reply in _replies(step)[:-1]]


def words_of(step: Step) -> list[Passage]:
    passages = [Passage("a reply without a usable directive", raw) for raw in unread_replies(step)]
    passages += [Passage("thinks", step.reasoning.strip()), Passage("answers", step.answer.strip())]
    return [passage for passage in passages if passage.text]


def prompts_of(record: Record) -> Prompts | None:
    prompt = record.searcher.settings.get("prompt")
    return recorded_prompts(prompt) if record.searcher.kind == "model" and isinstance(prompt, str) else None


def conversation_at(record: Record, fixation: int) -> Iterator[Passage]:
    """What a prompted model was given at this fixation. Its earlier reasoning is no part of that."""
    if not (prompts := prompts_of(record)):
        return
    settings, episode = record.searcher.settings, record.episode
    size, memory = settings.get("glimpse_size", GLIMPSE_SIZE), settings.get("memory")
    for role, text, shown in utterances(prompts, record.trial.target, episode.steps[:fixation], memory):
        picture = "" if shown is None else f"[picture: the glimpse from fixation {shown}, {size} pixels wide]\n"
        yield Passage(role, picture + text)
    for step in episode.steps[fixation : fixation + 1]:
        for raw in unread_replies(step):
            if step.needed_grammar:
                yield Passage("a first reply, dropped: it was asked again, with the grammar", raw)
            elif settings.get("coordinates") in COORDINATES:
                yield Passage("assistant", raw)
                yield Passage("user", correction(Coordinates.named(settings["coordinates"], size)))
