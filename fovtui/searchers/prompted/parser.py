"""Reading a model's answer: its directive, its point, or its yes or no.

Only a few exact shapes count, and prose is never interpreted: asking again costs one request, while a misreading ends
an episode wrongly. Every repetition in these patterns is bounded, so the time is linear in the length of the answer.
"""

import json
import re
import unicodedata
from typing import Literal, NamedTuple

from fovtui.searchers.prompted.coordinates import Pair

# <point x="3" y="6">cup</point> and {"point_2d": [3, 6], "label": "cup"} are worth their numbers alone.
_POINT_TAG = re.compile(
    r'<points? x1?="([\d.]{1,20})" y1?="([\d.]{1,20})"(?: alt="[^"]{0,99}")?/?>(?:[^<]{0,99}</points?>)?'
)
_POINT_KEYS = re.compile(r'"point(?:_2d)?":|,\s{0,9}"label": ?"[^"]{0,99}"')
# Tags such as <answer> and <|begin_of_box|> set their content apart, as a new line does.
_TAG = re.compile(r"<\|[a-z_]{1,30}\|>|</?[a-z_]{2,30}>|```[a-z]{0,12}(?=\s)|\\boxed|\\text(?:bf|tt)?", re.IGNORECASE)
_DECORATION = str.maketrans(dict.fromkeys("*_`#$\"'“”‘’()[]{}<>【】「」\\", " ") | {"。": ". ", "、": ",", "−": "-"})

_NUMBER = r"-?(?:[0-9]{1,9}(?:\.[0-9]{1,20})?|\.[0-9]{1,20})"
_NAMED = rf"0,[0-9]{{1,9}}|{_NUMBER}"  # only beside its axis can a decimal comma be told from a separator
_PAIR = (
    rf"(?:(?P<axis>[xy]) ?[=:]\s?(?P<a>{_NAMED})[,;]?\s?(?!(?P=axis))[xy] ?[=:]\s?(?P<b>{_NAMED})"
    rf"|(?P<c>{_NUMBER})(?:[,;]\s?| )(?P<d>{_NUMBER}))"
)
# A statement opens a line or a sentence, perhaps under a label.
_LABEL = r"(?:(?:the|my|final|next) ){0,2}(?:answer|directive|action)(?::| is) "
_OPENING = rf"(?:^(?P<bullet>[-•] )?|(?<=[^\d\s][.!] ))(?:{_LABEL})?"
_DIRECTIVE = re.compile(
    rf"{_OPENING}(?:(?P<kind>look|found)(?: at)?:?\s?{_PAIR}|absent)[.!]?$", re.IGNORECASE | re.MULTILINE
)
_MENTION = re.compile("LOOK|FOUND|ABSENT")
# No other number may stand beside a point, which would then be part of a box.
_POINT = re.compile(
    rf"(?<![\w.-])(?<![0-9][\s,;])(?<![0-9][,;]\s){_PAIR}(?!\w| ?%|[,;]?\s?(?:[a-z]{{1,6}} ?[=:] ?)?-?\.?[0-9])",
    re.IGNORECASE,
)
_YES_OR_NO = re.compile(rf"(?:{_OPENING}|\A)(?P<word>yes(?! or| ?/)\b|no(?=$|[.,!:;—–]| [—–-]))", re.I | re.M)


class WrittenDirective(NamedTuple):
    """A directive whose numbers have not yet been held against a scale."""

    kind: Literal["LOOK", "FOUND", "ABSENT"]
    pair: Pair | None = None


def _plain(answer: str) -> str:
    """Without decoration, spare spaces, or lines of punctuation alone."""
    text = _POINT_TAG.sub(r"x=\1, y=\2", unicodedata.normalize("NFKC", answer))
    text = _TAG.sub("\n", _POINT_KEYS.sub("", text)).translate(_DECORATION)
    lines = (" ".join(line.split()) for line in text.splitlines() if re.search(r"\w", line))
    return re.sub(r" (?=[,;:!]|\.(?![0-9]))", "", "\n".join(lines))


def _from_json(answer: str) -> str | None:
    """The directive of a closing object such as {"action": "LOOK", "x": 0.3, "y": 0.6}, as a line."""
    _, _, closing = _TAG.sub("\n", f"\n{answer}").rpartition("\n{")
    try:
        given = json.loads("{" + closing.rstrip("`\r\n "), strict=False)
        fields = {name.lower(): value for name, value in given.items()}
        action = fields.get("action") or fields["directive"]
    except (ValueError, KeyError, RecursionError):
        return None
    axes = [f"{name}={fields[name]}" for name in ("x", "y", "w", "width") if fields.get(name) is not None]
    return f"{action} {', '.join(axes) or fields.get('point') or fields.get('point_2d') or ''}"


def _pair(match: re.Match[str]) -> Pair:
    first, second = (number.replace(",", ".") for number in (match["a"] or match["c"], match["b"] or match["d"]))
    if match["axis"] in ("y", "Y"):
        first, second = second, first
    return Pair(float(first), float(second), labelled=bool(match["axis"]), decimals="." in first + second)


def _written(match: re.Match[str]) -> WrittenDirective:
    if not match["kind"]:
        return WrittenDirective("ABSENT")
    return WrittenDirective("LOOK" if match["kind"].lower() == "look" else "FOUND", _pair(match))


def read_directive(answer: str) -> WrittenDirective | None:
    """The directive that closes an answer, or else its only one, if that is in capitals and no mention follows.

    >>> read_directive("It is absent from the desk.\\n**Look:** (0.8, 0.15)")
    WrittenDirective(kind='LOOK', pair=Pair(first=0.8, second=0.15, labelled=False, decimals=True))
    """
    text = _plain(_from_json(answer) or answer)
    stated = list(_DIRECTIVE.finditer(text))
    lists_options = len({_written(one).kind for one in stated}) == 3 or sum(bool(one["bullet"]) for one in stated) > 1
    if not stated or lists_options:
        return None
    last, rest = stated[-1], text[stated[-1].end() :]
    alone = len(stated) == 1 and _MENTION.search(last[0]) and not _MENTION.search(rest)
    return _written(last) if alone or not rest else None


def read_pair(answer: str) -> Pair | None:
    """The one point in an answer, among those with named axes if there are any. A box is not a point."""
    pairs = {_pair(match) for match in _POINT.finditer(_plain(answer))}
    pairs = {pair for pair in pairs if pair.labelled} or pairs
    return pairs.pop() if len(pairs) == 1 else None


def read_yes_or_no(answer: str) -> bool | None:
    """
    >>> [read_yes_or_no(text) for text in ("Yes, no doubt.", "I see no cup. Answer: **no**", "No idea", "Yes. No.")]
    [True, False, None, None]
    """
    words = {match["word"].lower() for match in _YES_OR_NO.finditer(_plain(answer))}
    return words == {"yes"} if len(words) == 1 else None
