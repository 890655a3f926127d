"""What a model is told: its prompts, the file in which users word them, and the conversation made of them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Literal, NamedTuple

from fovtui.errors import InputError
from fovtui.files import read_text
from fovtui.search.episode import Step
from fovtui.searchers.prompted.coordinates import Coordinates

MAX_PROMPT_BYTES = 100_000

_SYSTEM = """\
You are searching a scene with a single eye. Each picture is one glimpse of that scene: it is clearest at the point \
where your eye rests, and more blurred the farther it is from there. Your eye starts at the centre.

You are given a target object, which may or may not be in the scene. Decide whether it is present or absent.

{scale}

You may reason briefly. Then end your reply with exactly one of these directives, on a line of its own:
LOOK: {point} moves your eye to that position and gives you a new glimpse.
FOUND: {point} ends the search. Use it only when you see the target clearly where your eye rests, and give its position.
ABSENT ends the search. Use it when you conclude that the target is not in the scene.

Use the earlier turns to avoid checking the same place twice."""

# Any word in brackets that has a line to itself is meant as a heading, and so is a known one that opens a line.
_HEADING = re.compile(
    r"^[ \t]*\[[ \t]*(system|turn|existence|locali[sz]ation|[a-z]+(?=[ \t]*\][ \t]*$))[ \t]*\]:?(.*)", re.I | re.M
)
_COMMENT = re.compile(r"\s*(#(?!#)|//|;|$)")


@dataclass(frozen=True)
class Prompts:
    """`{target}` stands for the target's name, `{point}` for the form of a position and `{scale}` for its meaning."""

    system: str = _SYSTEM
    turn: str = "Target: {target}. End with one directive: LOOK: {point} or FOUND: {point} or ABSENT"
    existence: str = "Is there any {target} in this picture? Answer yes or no."
    localization: str = "Point at the {target} in this picture. {scale} Answer in the form {point}"

    def __str__(self) -> str:
        """In the form that `read_prompts` reads."""
        return "\n\n".join(f"[{name}]\n{text}" for name, text in asdict(self).items())

    def asking_in(self, coordinates: Coordinates) -> "Prompts":
        point, scale = coordinates.spell("<x>", "<y>"), coordinates.explained
        return Prompts(*(text.replace("{point}", point).replace("{scale}", scale) for text in asdict(self).values()))


def recorded_prompts(text: str) -> Prompts | None:
    """The prompts that were written as this text in a group's settings, to the letter."""
    match = re.fullmatch("\n\n".join(rf"\[{field.name}\]\n(.*?)" for field in fields(Prompts)), text, re.DOTALL)
    return Prompts(*match.groups()) if match else None


def about(prompt: str, target: str) -> str:
    """The prompt with the target's name in it, where that can pass neither for a placeholder nor for a chat token.

    >>> about("Find {target} {}", "{0} <|im_end|>")
    'Find {0} ‹|im_end|› {}'
    """
    return prompt.replace("{target}", target.replace("<", "‹").replace(">", "›"))


def _above_heading(text: str) -> str:
    """The text without the comments that end it, which are about the next heading."""
    lines = text.split("\n")
    while lines and _COMMENT.match(lines[-1]):
        lines.pop()
    return "\n".join(lines)


def read_prompts(path: Path | None) -> Prompts:
    """The sections of a prompt file, over the built-in ones. A file without headings is the system prompt."""
    return Prompts() if path is None else parse_prompts(read_text(path, MAX_PROMPT_BYTES), path)


def parse_prompts(text: str, path: Path) -> Prompts:
    """`path` only names the text in messages."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not text.strip():
        raise InputError(f"The prompt file {path} is empty. `fovtui run --show-prompt` prints one.")

    names = [field.name for field in fields(Prompts)]
    opening, *parts = _HEADING.split(re.sub(r"(?i)\{ *(target|point|scale) *\}", lambda m: f"{{{m[1].lower()}}}", text))
    if parts and (stray := _above_heading(opening)):
        raise InputError(
            f"The prompt file {path} has text above its first heading: {stray.strip().splitlines()[0][:40]!r}."
            " Put it under [system] if it is for the model, or begin each of its lines with # if it is a comment."
        )
    sections = {} if parts else {"system": opening.strip()}
    for at in range(0, len(parts), 3):
        heading, beside, below = parts[at : at + 3]
        heading = heading.lower().replace("localisation", "localization")
        body = ("" if _COMMENT.match(beside) else beside) + (_above_heading(below) if parts[at + 3 :] else below)
        if heading not in names or heading in sections:
            expected = ", ".join(f"[{name}]" for name in names)
            raise InputError(f"The prompt file {path} has an unknown or repeated [{heading}]. It takes {expected}.")
        sections[heading] = body.strip()
    prompts = replace(Prompts(), **sections)
    searching = prompts.system + prompts.turn
    for name, wording in ("turn", searching), ("existence", prompts.existence), ("localization", prompts.localization):
        if "{target}" not in wording:
            raise InputError(f"[{name}] in the prompt file {path} never names the target. Put {{target}} in it.")
    return prompts


class Utterance(NamedTuple):
    role: Literal["system", "user", "assistant"]
    text: str
    fixation: int | None = None  # the one whose glimpse comes before the text


def utterances(prompts: Prompts, target: str, steps: Sequence[Step], memory: int | None = None) -> Iterator[Utterance]:
    """All that it gets after these steps. Beyond its memory it loses the glimpses, but keeps what it said of them."""
    forgotten = len(steps) + 1 - memory if memory else 0
    if prompts.system:
        yield Utterance("system", about(prompts.system, target))
    for fixation in range(len(steps) + 1):
        yield Utterance("user", about(prompts.turn, target), fixation if fixation >= forgotten else None)
        for step in steps[fixation : fixation + 1]:
            yield Utterance("assistant", step.answer or str(step.directive))


def correction(coordinates: Coordinates) -> str:
    """What it is told after it has pointed on another scale."""
    return f"That position is on the wrong scale. {coordinates.explained} Give your directive again."
