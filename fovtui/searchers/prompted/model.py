"""A vision-language model as a searcher: one conversation an episode, one directive a glimpse."""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from fovtui.engines.base import ContextFull, Engine, EngineFault, Event, Listener, Message, Picture, Reply, ignore
from fovtui.errors import FovtuiError, InputError
from fovtui.hashing import seed_of
from fovtui.search.conditions import SHARP
from fovtui.search.episode import MAX_FIXATIONS, NO_DIRECTIVE, Directive, Step
from fovtui.search.foveation import Glimpse
from fovtui.search.frame import CENTER
from fovtui.searchers.base import BrokeOff, Model, Turn
from fovtui.searchers.identity import Identity
from fovtui.searchers.prompted.coordinates import GRAMMAR_START, Pair, ScaleWatch, advice
from fovtui.searchers.prompted.parser import read_directive, read_pair, read_yes_or_no
from fovtui.searchers.prompted.prompts import about, correction, utterances
from fovtui.searchers.prompted.settings import Settings
from fovtui.stimuli.images import open_scene
from fovtui.stimuli.trial import Trial

Question = Literal["existence", "localization"]
_YES_OR_NO = f'{GRAMMAR_START} ("Yes" | "No")\n'
_PICTURES_A_JOB = MAX_FIXATIONS + 2


def whole_answer(reply: Reply) -> str:
    """Nothing, if it was cut off: what it was about to decide cannot be known."""
    return "" if reply.finish == "length" else reply.answer


def recorded(reply: Reply, grammar: str | None) -> dict[str, Any]:
    facts = {name: value for name, value in asdict(reply).items() if name not in ("reasoning", "answer")}
    return facts | {"grammar": bool(grammar)}


class PromptedModel(Model):
    """Threads may share one, if they may share its engine."""

    def __init__(self, name: str, engine: Engine, settings: Settings, pictures: "Pictures | None" = None) -> None:
        self.engine, self.settings = engine, settings
        self.pictures = pictures or Pictures(engine, settings.glimpse_size)
        self._scale_watch = ScaleWatch(name, settings.coordinates)
        # A group claims no setting that its engine did not apply.
        lost = engine.identity.get("not_applied", "").split(", ")
        applied = {setting: value for setting, value in settings.recorded().items() if setting not in lost}
        self.identity = Identity(name, "model", engine.identity | applied)

    def load(self, listen: Listener = ignore, cancel: threading.Event | None = None, jobs: int = 1) -> None:
        self.engine.load(listen, cancel, jobs)
        self.pictures.capacity = _PICTURES_A_JOB * self.provenance.get("replies_at_once", jobs)
        if self.settings.thinking and self.provenance.get("can_think") is False:
            raise InputError(
                f"{self.identity.name} cannot think: its chat template has no place for reasoning."
                " Pass ⟨no_thinking⟩ in place of ⟨thinking⟩ or ⟨thinking_budget⟩, or choose a thinking model."
            )

    def varied(self, **changes: Any) -> "PromptedModel":
        """With other settings but the same glimpse size, sharing this one's engine and pictures."""
        return PromptedModel(self.identity.name, self.engine, replace(self.settings, **changes), self.pictures)

    def question(self, trial: Trial, name: Question) -> Message:
        picture = self.pictures.of(Glimpse(open_scene(trial), SHARP, CENTER))
        return Message("user", about(getattr(self.settings.prompts, name), trial.target), picture)

    def ask(
        self,
        trial: Trial,
        name: Question,
        listen: Listener = ignore,
        cancel: threading.Event | None = None,
        *,
        unaided_tokens: int | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        """A one-shot question about the sharp scene. `unaided_tokens` limits the first try, which has no grammar.

        Returns yes or no, or the `Pair` as it was written, or None for a reply that cannot be read; and the detail to
        store. That has an `error` if the engine failed or the reply was empty, neither of which is a wrong answer.
        """
        read = read_yes_or_no if name == "existence" else read_pair
        grammar = _YES_OR_NO if name == "existence" else self.settings.coordinates.point_grammar
        # One answer serves every temperature of a sweep, so it must not depend on which came first.
        settings, messages = replace(self.settings, temperature=Settings.temperature), (self.question(trial, name),)
        replies: list[dict[str, Any]] = []
        for constraint in (grammar,) if unaided_tokens == 0 else (None, grammar):
            request = settings.request(messages, seed_of(0, trial.key, name, 1 if constraint else 0), constraint)
            if unaided_tokens and not constraint:
                request = replace(request, max_tokens=min(request.max_tokens, unaided_tokens))
            try:
                reply = self.engine.reply(request, listen, cancel)
            except EngineFault as error:
                return None, {"replies": replies, "error": str(error)}
            replies.append(recorded(reply, constraint))
            if (answer := read(whole_answer(reply))) is not None:
                return answer, {"replies": replies}
        if not reply.answer.strip():
            cause = " when its tokens ran out" if reply.finish == "length" else ""
            return None, {"replies": replies, "error": f"The reply was empty{cause}."}
        return None, {"replies": replies}

    def conversation(self, turn: Turn) -> tuple[Message, ...]:
        return tuple(
            Message(role, text, None if fixation is None else self.pictures.of(turn.glimpses[fixation]))
            for role, text, fixation in utterances(self.settings.prompts, turn.target, turn.steps, self.settings.memory)
        )

    def decide(self, turn: Turn) -> Step:
        coordinates = self.settings.coordinates
        messages = self.conversation(turn)
        replies: list[tuple[Reply, str | None]] = []

        def ask(seed: int, grammar: str | None) -> tuple[Directive | None, Pair | None]:
            reply = self.engine.reply(self.settings.request(messages, seed, grammar), turn.listen, turn.cancel)
            replies.append((reply, grammar))
            return self._read(reply)

        try:
            directive, pair = ask(turn.seed, coordinates.directive_grammar if self.settings.grammar else None)
            if pair and not self.settings.grammar:
                self._scale_watch.note(pair)
            if not directive and pair and coordinates.other_scale(pair):
                # Under the grammar, "x=512" would come back as some fraction that the model never meant.
                turn.listen(Event("status", "that point is on another scale: asking once more"))
                messages += (Message("assistant", replies[0][0].answer), Message("user", correction(coordinates)))
                directive, pair = ask(seed_of(turn.seed, "again"), None)
            elif not directive:
                turn.listen(Event("status", "no directive in the reply: asking once more, with the grammar"))
                directive, pair = ask(seed_of(turn.seed, "again"), coordinates.directive_grammar)
        except ContextFull as error:
            if not turn.steps and not replies:
                remedy = "Give it a larger context, or lower ⟨glimpse_size⟩."
                raise FovtuiError(f"Not even one glimpse fits the context of {self.identity.name}. {remedy}") from error
            raise BrokeOff("cap", str(error), self._step(None, replies)) from error
        except EngineFault as error:
            raise BrokeOff("failed", str(error), self._step(None, replies)) from error
        step = self._step(directive, replies)
        if not step or not directive:
            astray = advice(coordinates, [pair]) if pair and coordinates.other_scale(pair) else None
            raise BrokeOff("failed", _why_unread(replies[-1][0], astray), step)
        return step

    def _read(self, reply: Reply) -> tuple[Directive | None, Pair | None]:
        written = read_directive(whole_answer(reply))
        if not written or not written.pair:
            return (Directive("ABSENT") if written else None), None
        point = self.settings.coordinates.point(written.pair)
        return (Directive(written.kind, point) if point else None), written.pair

    def _step(self, directive: Directive | None, replies: list[tuple[Reply, str | None]]) -> Step | None:
        if not replies:
            return None
        last, grammar = replies[-1]
        detail: dict[str, Any] = {"replies": [recorded(*reply) for reply in replies]}
        if context := self.engine.provenance.get("context_tokens"):
            detail["context_used"] = min(1.0, round((last.prompt_tokens + last.reply_tokens) / context, 4))
        needed_grammar = len(replies) > 1 and bool(grammar)
        return Step(directive, 0.0, last.reasoning, last.answer, needed_grammar, detail)


def _why_unread(reply: Reply, astray: str | None) -> str:
    if astray:
        return f"{NO_DIRECTIVE} twice: it pointed {astray}"
    if reply.finish == "length":
        return f"{NO_DIRECTIVE} twice: the reply ran out of tokens (raise ⟨max_tokens⟩ or ⟨thinking_budget⟩)"
    ending = " ".join(reply.answer[-400:].split())[-80:]
    return f"{NO_DIRECTIVE} twice: the last reply {f'ended {ending!r}' if ending else 'was empty'}"


# One rendering for each core at a time. With more, all jobs would finish late and reach the server in a burst.
_cores = threading.Semaphore(os.cpu_count() or 1)


@dataclass
class _Slot:
    scene_is_open: Callable[[], bool]
    rendering: threading.Lock = field(default_factory=threading.Lock)
    picture: Picture | None = None


class Pictures:
    """Glimpses as a model is given them, rendered once however many turns, seeds and threads show them."""

    def __init__(self, engine: Engine, long_side: int) -> None:
        self.capacity, self._long_side, self._make = _PICTURES_A_JOB, long_side, engine.picture
        self._slots: OrderedDict[Hashable, _Slot] = OrderedDict()
        self._lock = threading.Lock()

    def of(self, glimpse: Glimpse) -> Picture:
        # A scene without a key cannot be told from another, so its glimpses are not kept.
        slot = self._slot(glimpse) if glimpse.key[0] else _Slot(glimpse.scene_is_open())
        with slot.rendering:
            if not slot.picture:
                with _cores:
                    slot.picture = self._make(glimpse.image(self._long_side))
            return slot.picture

    def _slot(self, glimpse: Glimpse) -> _Slot:
        with self._lock:
            self._slots[glimpse.key] = slot = self._slots.pop(glimpse.key, None) or _Slot(glimpse.scene_is_open())
            slot.scene_is_open = glimpse.scene_is_open()
            # The pictures of a scene that has been closed go too, or a long run would fill the whole capacity.
            while len(self._slots) > self.capacity or not next(iter(self._slots.values())).scene_is_open():
                self._slots.popitem(last=False)
            return slot
