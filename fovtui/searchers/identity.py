"""Who searched, with everything that keeps one searcher's episodes apart from another's."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PureWindowsPath
from typing import Any, Literal

from fovtui.hashing import canonical, key_of
from fovtui.options import MODEL_OPTIONS

Kind = Literal["model", "program", "pilot", "duel", "eye-tracker"]
PARTICIPANT_KINDS = ("pilot", "duel")
BASELINE_NAMES = ("random", "center", "saliency", "ideal")  # for a report, which is slower if it imports them
BUILT_IN_PROMPT = "built-in"  # the name of the prompts that come with fovtui

_ALL_IF_UNSET = {option.name for option in MODEL_OPTIONS.values() if option.unset == "all"}
_SEARCH_ONLY = {option.name for option in MODEL_OPTIONS.values() if option.search_only}


@dataclass(frozen=True)
class Identity:
    name: str
    kind: Kind
    settings: dict[str, Any] = field(default_factory=dict, hash=False)  # flat JSON
    label: str | None = field(default=None, compare=False)  # the one it has in a study, or asks for
    stem: str | None = field(default=None, compare=False)  # begins a new label, in place of the name
    prompt_name: str | None = field(default=None, compare=False)  # stands for the prompt in a new label

    @cached_property
    def key(self) -> str:
        # The same weights are the same model, by whatever name or path they were opened.
        return key_of(self.kind, None if "model_sha256" in self.settings else self.name, self.settings)

    @property
    def watched(self) -> bool:
        return self.settings.get("watched") is True

    def as_watched(self) -> "Identity":
        """The identity of this searcher's episodes in Watch and in duels."""
        return replace(self, settings=self.settings | {"watched": True}, label=None, stem=self.label)

    def as_run(self) -> "Identity":
        settings = {name: value for name, value in self.settings.items() if name != "watched"}
        return replace(self, settings=settings, label=None) if self.watched else self

    @property
    def knows_box(self) -> bool:
        return self.settings.get("knows_box") is True

    @property
    def follows_labels(self) -> bool:
        """Whether its episodes on a trial must be made again when that trial's boxes are corrected."""
        return self.knows_box and not self.watched

    @property
    def short_name(self) -> str:
        """A server may call its model by the path of the weights. Labels are made of the file's name alone."""
        path = PureWindowsPath(self.name)  # which reads both kinds of slash
        return path.name if self.kind == "model" and path.root and path.name else self.name

    @property
    def title(self) -> str:
        return f"{self.short_name} (knows the box)" if self.knows_box else self.short_name

    @property
    def is_guided(self) -> bool:
        return self.kind == "model" and "guided" in self.settings

    @property
    def is_prompted(self) -> bool:
        return self.kind == "model" and not self.is_guided

    def for_questions(self) -> "Identity":
        """The identity under which this searcher's one-shot answers are stored."""
        settings = {name: value for name, value in self.settings.items() if name not in _SEARCH_ONLY}
        return replace(self, settings=settings, label=None)


def _facts(identity: Identity) -> dict[str, Any]:
    return {"kind": identity.kind, "name": identity.name} | identity.settings


def _value(facts: dict[str, Any], name: str) -> Any:
    """As the user would type it."""
    return "all" if name in _ALL_IF_UNSET and name in facts and facts[name] is None else facts.get(name)


def _differing(identities: Collection[Identity]) -> list[str]:
    facts = [_facts(identity) for identity in identities]
    names = sorted({name for fact in facts for name in fact})
    return [name for name in names if len({canonical(fact.get(name)) for fact in facts}) > 1]


def differences(one: Identity, other: Identity) -> dict[str, tuple[Any, Any]]:
    """Both values of each setting in which they differ."""
    return {name: (_value(_facts(one), name), _value(_facts(other), name)) for name in _differing([one, other])}


def label_among(identity: Identity, rivals: Collection[Identity], stem: str, *, in_full: bool = False) -> str:
    """The stem, and what sets the identity apart from its rivals. `in_full` also names what it lacks."""
    facts, differing = _facts(identity), _differing([identity, *rivals])
    shown = ["watched"] if identity.watched and not identity.label else []
    if "name" in differing and "name" not in identity.settings:
        shown.append(identity.short_name)
        differing = [
            name for name in differing if name not in ("name", "model_sha256", "mmproj_sha256", "served_model")
        ]
    for name in differing:
        if name == "prompt" and identity.prompt_name and name in facts:
            if in_full or identity.prompt_name != BUILT_IN_PROMPT:
                shown.append(f"prompt={identity.prompt_name}")
        elif (in_full or name in facts) and name not in shown:
            shown.append(f"{name.removesuffix('_sha256')}={short(_value(facts, name))}")
    return f"{stem} ({', '.join(shown)})" if shown else stem


def labels(identities: Iterable[Identity]) -> dict[str, str]:
    """A distinct label for each identity's key: its name, and the settings in which it differs from its namesakes.

    >>> sorted(labels([Identity("m", "model", {"memory": k, "top_k": 20}) for k in (3, None)]).values())
    ['m (memory=3)', 'm (memory=all)']
    """
    namesakes: dict[str, dict[str, Identity]] = defaultdict(dict)
    for identity in identities:
        namesakes[identity.short_name][identity.key] = replace(identity, label=None)
    result = {
        key: label_among(member, members.values(), name)
        for name, members in namesakes.items()
        for key, member in members.items()
    }
    uses = Counter(result.values())
    return {key: label if uses[label] == 1 else f"{label} #{key[:6]}" for key, label in result.items()}


def short(value: object) -> str:
    text = value if isinstance(value, str) else canonical(value).replace("null", "none")
    return text if len(text) <= 16 else key_of(text)[:6]
