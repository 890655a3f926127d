"""The options of the commands, each declared once. That gives its flag, its field in a form and its key in a design.

Nothing heavy is imported here, since `fovtui --help` loads it.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from itertools import chain
from numbers import Integral
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

from fovtui.errors import InputError
from fovtui.files import user_path
from fovtui.search.conditions import GEISLER_PERRY, GUIDED_DEFAULT, ON_SCREEN_DEFAULT
from fovtui.search.episode import MAX_FIXATIONS, FoundFixation
from fovtui.search.frame import GLIMPSE_SIZE, WIDTH
from fovtui.text import parse_size

Values = dict[str, Any]  # the options that were set, by name

SCALES = ("0-1", "0-100", "0-1000", "pixels")
COORDINATES = (*SCALES, *(f"{scale}-yx" for scale in SCALES))
THINKING_BUDGET = 24_576
DEFAULT_TRIALS, DEFAULT_PRACTICE = 60, 4


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, tuple | list) else [value]


def as_names(names: Iterable[str]) -> list[str]:
    """What a Python caller may give for a list of names: one name, or any collection of them."""
    return [names] if isinstance(names, str) else list(names)


@dataclass(frozen=True)
class Option:
    metavar: str  # empty for a switch
    help: str
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    unset: str = ""  # what None means. If that is "all", the word may be typed
    flags: tuple[str, ...] = ()  # in place of the one that its name gives
    if_empty: str = ""  # with this advice, an empty text is refused
    # For a model's options:
    makes_group: bool = True  # so several values are a sweep
    local_only: bool = False
    prompted_only: bool = False  # a guided model writes nothing, so it has no use for this
    search_only: bool = False  # the one-shot questions are asked once, whatever its value
    # `Options.declared` takes these from the field.
    name: str = ""
    kind: Any = str  # the type of one value
    many: bool = False
    default: Any = None

    @property
    def key(self) -> str:
        """In a design file, and after `--` on the command line."""
        return self.name.rstrip("_").replace("_", "-")

    def parse(self, given: object) -> Any:
        """One checked value, from what was typed or what a design file holds."""
        if (self.kind is bool) != isinstance(given, bool) or isinstance(given, list | dict):
            raise self._refusal(given)
        text = str(given).strip()
        if self.unset == "all" == text.lower():
            return None
        if self.kind is bool:
            return given
        if not text and self.if_empty:
            raise InputError(f"⟨{self.name}⟩ is empty. {self.if_empty}")
        if self.kind is Path:
            return user_path(text)
        try:
            value = self.kind(text.lower() if self.choices else text)
        except ValueError:
            raise self._refusal(given) from None
        self.check(value)
        return value

    def check(self, value: Any) -> None:
        if self.kind is int and not isinstance(value, Integral):
            raise self._refusal(value)
        if self.limits and not self.limits[0] <= value <= self.limits[1]:
            raise InputError(f"⟨{self.name}⟩ takes {self.limits[0]:,} to {self.limits[1]:,}, not {value}.")
        if self.choices and value not in self.choices:
            raise InputError(f"⟨{self.name}⟩ takes {', '.join(self.choices)}, not {value!r}.")

    def _refusal(self, given: object) -> InputError:
        wanted = {bool: "true or false", int: "a whole number", float: "a number"}.get(self.kind, "one text")
        or_all = " or all" if self.unset == "all" else ""
        return InputError(f"⟨{self.name}⟩ takes {wanted}{or_all}, not {given!r:.60}.")


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of a command. Each field is annotated with its `Option`, and checked by it."""

    @classmethod
    @cache
    def declared(cls) -> dict[str, Option]:
        options = {}
        for each in fields(cls):
            hint, option = get_args(each.type)
            kind = str if option.choices else (*get_args(hint), hint)[0]  # `int` for `int | None`
            many = get_origin(hint) is Sequence
            options[each.name] = replace(option, name=each.name, kind=kind, many=many, default=each.default)
        return options

    def __post_init__(self) -> None:
        for name, option in self.declared().items():
            if (value := getattr(self, name)) is not None and not option.many:
                option.check(value)

    @property
    def given(self) -> Values:
        """Those that differ from their defaults."""
        values = ((each, getattr(self, each.name)) for each in fields(self))
        return {each.name: value for each, value in values if as_list(value) != as_list(each.default)}


Scenes = Annotated[
    str,
    Option(
        "SET",
        "objects, feature, conjunction, t-among-l, paper, or your own: a CSV, a labelling tool's export, or pictures.",
    ),
]
Target = Annotated[str | None, Option("NAME", "Keep only this target, or name one for pictures without labels.")]
_CONDITION = Option("C", "sharp, geisler-perry, gist-K, crop or crop-R.", flags=("--condition", "-c"))
MODEL = Option(
    "MODEL",
    "A catalog name, owner/repo[:QUANT], a .gguf file or its folder, a served name, or a baseline such as ideal.",
    flags=("--model", "-m"),
    if_empty="Give a name from `fovtui models list`, or a path.",
    name="model",
)
NAME = Option("NAME", "Its label in the study and in reports.", unset="the model's", name="name")


@dataclass(frozen=True, kw_only=True)
class GroupOptions(Options):
    """The options that enter a model's identity as they are given.

    A new one enters it only when it differs from its default, so old groups keep their keys. Never change a default.
    """

    temperature: Annotated[float, Option("T", "Sampling temperature.", (0, 5), search_only=True)] = 0.6
    memory: Annotated[
        int | None,
        Option(
            "K",
            "Show it only its last K glimpses.",
            (1, MAX_FIXATIONS),
            unset="all",
            search_only=True,
            prompted_only=True,
        ),
    ] = None
    max_tokens: Annotated[
        int, Option("TOKENS", "The longest answer, not counting the thinking.", (32, 32_768), prompted_only=True)
    ] = 512
    glimpse_size: Annotated[
        int, Option("PIXELS", "The long side of the picture that the model is given.", (64, WIDTH))
    ] = GLIMPSE_SIZE
    grammar: Annotated[
        bool, Option("", "Allow nothing but a directive, not only on a retry.", search_only=True, prompted_only=True)
    ] = False


@dataclass(frozen=True, kw_only=True)
class ModelOptions(GroupOptions):
    """What `watch`, `duel`, `check` and `run` share. None leaves the choice to the catalog or the engine."""

    guided: Annotated[
        bool, Option("", "The model only perceives, and a fixed rule moves its eye. It need not be able to point.")
    ] = False
    # These enter the identity once the catalog has filled them in.
    thinking: Annotated[
        bool | None, Option("", "Reason before answering.", unset="as the catalog says", prompted_only=True)
    ] = None
    thinking_budget: Annotated[
        int | None,
        Option("TOKENS", "Think, with this limit.", (1, 131_072), unset=str(THINKING_BUDGET), prompted_only=True),
    ] = None
    prompt: Annotated[
        Path | None,
        Option("FILE", "Your own prompts; `fovtui run --show-prompt` prints a file to start from.", prompted_only=True),
    ] = None
    coordinates: Annotated[
        str | None,
        Option(
            "SCALE",
            f"How the model points: {', '.join(SCALES)}; add -yx for y first.",
            choices=COORDINATES,
            unset="the catalog's, or 0-1",
            prompted_only=True,
        ),
    ] = None
    mmproj: Annotated[
        Path | None, Option("FILE", "The vision projector, if it is not beside the model.", local_only=True)
    ] = None
    # These say where and how the model runs, and never enter the identity.
    context: Annotated[
        int | None,
        Option("TOKENS", "Context size.", (256, 2**22), unset="for 50 glimpses", makes_group=False, local_only=True),
    ] = None
    threads: Annotated[
        int | None, Option("N", "CPU threads.", (1, 256), unset="automatic", makes_group=False, local_only=True)
    ] = None
    gpu_layers: Annotated[
        int | None,
        Option("N", "Layers on the GPU.", (-1, 10_000), unset="as many as fit", makes_group=False, local_only=True),
    ] = None
    server: Annotated[
        str | None,
        Option("URL", "Use an OpenAI-compatible server. Its key is read from FOVTUI_API_KEY.", makes_group=False),
    ] = None
    timeout: Annotated[
        float, Option("SECONDS", "How long a server may stay silent.", (0.01, 86_400), makes_group=False)
    ] = 600.0
    retries: Annotated[
        int, Option("N", "How often a busy or failing server is asked again.", (0, 1000), makes_group=False)
    ] = 7

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, value in self.given.items():
            if self.server and MODEL_OPTIONS[name].local_only:
                raise InputError(f"⟨{name}⟩ is for local models. With ⟨server⟩, set it on the server.")
            if self.guided and MODEL_OPTIONS[name].prompted_only and value is not False:
                raise InputError(f"A guided model writes no reply. Leave out ⟨{name}⟩ or ⟨guided⟩.")
        if self.guided and self.server:
            raise InputError(
                "⟨guided⟩ reads logits that a server does not give. Leave out ⟨server⟩, and name a local model."
            )
        if self.thinking is False and self.thinking_budget:
            raise InputError("⟨thinking_budget⟩ contradicts ⟨no_thinking⟩. Leave one of them out.")
        if self.server and self.grammar and (self.thinking or self.thinking_budget):
            raise InputError("A server may hold the thinking to the grammar too. Leave out ⟨grammar⟩ or ⟨thinking⟩.")


MODEL_OPTIONS = ModelOptions.declared()
LOCAL_ONLY = [name for name, option in MODEL_OPTIONS.items() if option.local_only]


@dataclass(frozen=True, kw_only=True)
class WatchOptions(Options):
    """`watch` and `duel`."""

    model: Annotated[str | None, MODEL] = None
    scenes: Scenes = "objects"
    target: Target = None
    condition: Annotated[str, _CONDITION] = ON_SCREEN_DEFAULT
    seed: Annotated[int, Option("N", "The model's seed.", (0, 10**9))] = 0


@dataclass(frozen=True, kw_only=True)
class RunOptions(Options):
    scenes: Scenes = "objects"
    target: Target = None
    condition: Annotated[Sequence[str], replace(_CONDITION, help=f"{_CONDITION.help} all is the paper's nine.")] = (
        GEISLER_PERRY,
        ON_SCREEN_DEFAULT,
    )
    seeds: Annotated[int, Option("N", "How often each trial is searched: with seeds 0 to N-1.", (1, 1000))] = 5
    limit: Annotated[
        int | None, Option("N", "Only N trials, with present and absent balanced.", (1, 10**9), unset="all")
    ] = None
    questions: Annotated[bool, Option("", "Ask the two one-shot questions about each trial.")] = True
    jobs: Annotated[
        int, Option("N", "Episodes in flight at once, with a server.", (1, 512), flags=("--jobs", "-j"))
    ] = 1
    shard: Annotated[str | None, Option("I/N", "Run part I of N of the trials. Import merges the parts.")] = None
    retry_failed: Annotated[bool, Option("", "Run episodes that failed earlier again.")] = False
    keep_going: Annotated[bool, Option("", "Do not stop for a model that keeps failing or keeps to one corner.")] = (
        False
    )


@dataclass(frozen=True, kw_only=True)
class CheckOptions(Options):
    minutes: Annotated[float, Option("M", "The time budget, not counting a download.", (0.01, 1440))] = 3.0
    scenes: Scenes = "objects"
    target: Target = None
    limit: Annotated[int, Option("N", "Ask about at most N trials.", (1, 1000))] = 200
    condition: Annotated[str | None, replace(_CONDITION, unset=f"{ON_SCREEN_DEFAULT}; guided, {GUIDED_DEFAULT}")] = None


@dataclass(frozen=True, kw_only=True)
class PilotOptions(Options):
    """One that is not set is left to the study's design or, where there is none, to its default."""

    scenes: Scenes = "objects"
    target: Target = None
    condition: Annotated[Sequence[str], replace(_CONDITION, help="Give several to rotate them.")] = (ON_SCREEN_DEFAULT,)
    trials: Annotated[
        int | None, Option("N", "For each participant.", (2, 100_000), unset=f"up to {DEFAULT_TRIALS}")
    ] = None
    order: Annotated[
        str,
        Option("ORDER", "Conditions interleaved, or blocked one after another.", choices=("interleaved", "blocked")),
    ] = "interleaved"
    practice: Annotated[int, Option("N", "Practice trials, with feedback.", (0, 40))] = DEFAULT_PRACTICE
    time_limit: Annotated[
        float | None, Option("SECONDS", "End a trial without an answer after this long.", (0, 3600), unset="0, none")
    ] = None
    instructions: Annotated[
        Path | None, Option("FILE", "Your own text about the task. The keys are still explained.")
    ] = None
    consent: Annotated[Path | None, Option("FILE", "A text to agree to first.")] = None
    scene_width: Annotated[
        str,
        Option(
            "PIXELS",
            "The scene's width for everyone (columns in half cells). first: what fits the first participant's window."
            " any: what fits each one's own.",
        ),
    ] = "first"
    min_size: Annotated[str, Option("COLSxROWS", "The smallest window allowed.")] = "80x24"
    graphics: Annotated[
        str, Option("KIND", "How pictures are drawn.", choices=("auto", "kitty", "sixel", "half-cells"))
    ] = "auto"


@dataclass(frozen=True, kw_only=True)
class ImportOptions(Options):
    as_: Annotated[str | None, Option("NAME", "The searcher's name.", unset="as recorded, or the file's")] = None
    scenes: Annotated[str | None, Option("SET", "A set that gives the trials their truth, boxes and pictures.")] = None
    frame: Annotated[
        str | None,
        Option(
            "WxH", "The size of the screen or copy, in pixels.", unset="1680x1050", flags=("--frame", "--frame-size")
        ),
    ] = None
    stretch: Annotated[
        bool | None,
        Option("", "Whether a frame of another shape fills ours, or keeps its shape.", flags=("--stretch/--fit",)),
    ] = None
    column: Annotated[Sequence[str], Option("NAME=HEADER", "A table's header for a column, such as x=GazeX.")] = ()
    prefix: Annotated[str | None, Option("TEXT", "Put TEXT- before the IDs of another study's participants.")] = None
    skip_conflicts: Annotated[bool, Option("", "Where a file contradicts the study, keep what the study has.")] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        for option, text in ("⟨as⟩", self.as_), ("⟨prefix⟩", self.prefix):
            if text is not None and not (0 < len(text.strip()) <= 200 and text.isprintable()):
                raise InputError(f"{option} needs a name of 1 to 200 printable characters.")
        if self.frame and not self.size:
            raise InputError(f"⟨frame⟩ is {self.frame!r}. Give a width and a height in pixels, such as 512x320.")
        if len(self.headers) < len(self.column) or not all(chain(*self.headers.items())):
            raise InputError("Give each NAME once, as ⟨column⟩ NAME=HEADER, such as x=GazeX.")

    @property
    def size(self) -> tuple[int, int] | None:
        return parse_size(self.frame or "")

    @property
    def headers(self) -> dict[str, str]:
        pairs = (text.partition("=") for text in self.column)
        return {name.strip().lower(): header.strip() for name, _, header in pairs}


@dataclass(frozen=True, kw_only=True)
class ReportOptions(Options):
    """In a report they are its `settings`, with names spelled as the study has them and a set's name for its path."""

    searcher: Annotated[Sequence[str], Option("LABEL", "Only this searcher.")] = ()
    condition: Annotated[Sequence[str], Option("C", "Only this condition.")] = ()
    by: Annotated[Sequence[str], Option("FACTOR", "Contrast a further column of the scenes too, such as display.")] = ()
    reference: Annotated[
        str | None,
        Option("LABEL", "Whom to compare with, or none.", unset="people who share enough trials, eye-tracked first"),
    ] = None
    scenes: Annotated[str | None, Option("SET", "Only this set's trials, scored by its boxes.")] = None
    target: Annotated[str | None, Option("NAME", "Of that set, only this target's trials.")] = None
    gate: Annotated[bool, Option("", "Measure a model only on trials where its existence answer was right.")] = False
    found_fixation: Annotated[
        FoundFixation,
        Option(
            "WHEN",
            "When the FOUND point counts as a last fixation: always, never, or if it moved more than 1° from the gaze.",
            choices=get_args(FoundFixation),
        ),
    ] = "moved"
    mixed_models: Annotated[bool, Option("", "Add mixed models. The long HTML report always has them.")] = False
    min_response_ms: Annotated[float | None, Option("MS", "Leave out people's faster answers.", (0, 10**9))] = None
    max_response_ms: Annotated[float | None, Option("MS", "Leave out people's slower answers.", (0, 10**9))] = None
    field: Annotated[bool, Option("", "Add sequence score, MultiMatch and TFP-AUC, as scanpath papers do.")] = False
    all: Annotated[bool, Option("", "Every table, and in HTML every figure.")] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.target and self.scenes is None:
            raise InputError("⟨target⟩ chooses among the trials of a set. Name the set too, with ⟨scenes⟩.")
        least, most = self.response_limits
        if least >= most:
            raise InputError("⟨min_response_ms⟩ must be less than ⟨max_response_ms⟩.")

    @property
    def response_limits(self) -> tuple[float, float]:
        return self.min_response_ms or 0, math.inf if self.max_response_ms is None else self.max_response_ms
