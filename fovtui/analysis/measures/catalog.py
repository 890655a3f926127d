"""Every measure, declared once: how it is shown, why it may be blank, and how it counts in an answer.

Compute a new one in `gaze.py` if each scanpath has a value, or else in `group.py`. Tables keep the order here.
"""

from typing import NamedTuple

from fovtui.analysis.episodes import TOLERANCES_DEG
from fovtui.analysis.measures.similarity import DIMENSIONS

NOTABLE_DELTA = 0.33


class Rule(NamedTuple):
    question: str
    margin: float  # a smaller difference is of no practical interest; for a gaze measure, in Cliff's δ
    below: str  # what a group is called that lies below its reference
    above: str  # empty if lying above it is no difference
    needs: str = ""  # if given, the answer cannot be `alike` without this measure, which needs this


class Blank(NamedTuple):
    reason: str
    given: str = "searcher"  # if this key is blank too, its own reason is enough
    eye_tracker_reason: str = ""  # where it is another


class Measure(NamedTuple):
    key: str
    name: str
    format: str = ".2f"
    tables: str = ""  # the names of the tables that show it, with spaces between
    blank: Blank | None = None
    rule: Rule | None = None
    dtype: str = "float64"  # of its column in a DataFrame
    rare: bool = False  # left out of tables while it is 0 for every group
    unit: str = ""

    @property
    def heading(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name


def _count(key: str, heading: str, tables: str = "Counts", rare: bool = False) -> Measure:
    return Measure(key, heading, ",d", tables, dtype="int64", rare=rare)


def _gaze(
    key: str, name: str, unit: str, format: str, tables: str, below: str, above: str, blank: Blank | None = None
) -> Measure:
    return Measure(key, name, format, tables, blank, Rule("gaze", NOTABLE_DELTA, below, above), unit=unit)


_NO_PRESENT = Blank("No d′, criterion, finding or gaze measures: there are no target-present episodes.")
_NO_ABSENT = Blank("No d′, criterion or measures of absent trials: there are no target-absent episodes.")
_NO_BOXES = Blank("No finding measures: the trials have no target boxes.", "fixations_present")
_NO_HIT = Blank("No fixations to the target or pointed share: the target was never hit.", "tfp_1")
_NO_POINT = Blank(
    "No found-on-target or pointed share: no present trial ended with FOUND.",
    "tfp_1",
    "No found-on-target or pointed share: an eye tracker records no FOUND point.",
)
_NO_SACCADE = Blank(
    "No amplitude, turn angle or density: the gaze never moved on a present trial.", "fixations_present"
)
_NO_TURN = Blank("No turn angle: no present episode has two saccades.", "amplitude_deg")
_NO_PAIR = Blank(
    "No self-consistency: it takes two seeds or participants on the same present trial.", "fixations_present"
)

_D_PRIME = Rule("decide", 0.5, "less sensitive", "more sensitive")
_CRITERION = Rule("decide", 0.25, "readier to say found", "readier to say absent")
_FIRST_SACCADE = Rule("find", 0.1, "fewer first-saccade hits", "more first-saccade hits")
_IN_THE_END = Rule("find", 0.1, "finds less often", "finds more often")
_CONSISTENCY = Rule("gaze", 0.1, "less self-consistent", "more self-consistent")
_PLACES = Rule("gaze", 0.1, "looks elsewhere", "", "more trials that two of the reference's raters both searched")

_DECLARED = (
    _count("n_trials", "trials", "Counts Field"),
    _count("n_raters", "raters"),
    _count("n_present", "present"),
    _count("n_absent", "absent"),
    _count("n_failed", "failed"),
    _count("n_no_directive", "of them, no directive", rare=True),
    _count("n_capped", "capped"),
    _count("n_gated", "gated out"),
    _count("n_grammar", "needed grammar"),
    _count("n_context_full", "context full", rare=True),
    _count("n_stuck", "stuck", rare=True),
    _count("n_too_fast", "too fast", rare=True),
    _count("n_too_slow", "too slow", rare=True),
    _count("n_unscored", "unscored", rare=True),
    _count("n_interrupted", "interrupted", rare=True),
    _count("n_episodes", "episodes", "People"),
    Measure("accuracy", "accuracy", ".2f", "Decision People"),
    Measure("d_prime", "d′", "z.2f", "Decision", rule=_D_PRIME),
    Measure("criterion", "criterion", "z.2f", "Decision", rule=_CRITERION),
    Measure("found_present", "found when present", ".2f", "Rates"),
    Measure("declared_absent", "declared absent", ".2f", "Rates"),
    Measure("false_present", "false present", ".2f", "Rates"),
    Measure("capped", "capped", ".2f", "Rates"),
    Measure("fixations_absent", "fixations absent", "g", "Decision", _NO_ABSENT),
    Measure("tfp_1", "TFP 1", ".2f", "Outcomes", _NO_BOXES, _FIRST_SACCADE),
    Measure("tfp_end", "TFP end", ".2f", "Outcomes", rule=_IN_THE_END),
    Measure("fixations_present", "fixations present", "g", "Outcomes", _NO_PRESENT),
    Measure("fixations_to_target", "fixations to target", "g", "Search", _NO_HIT),
    Measure("found_on_target", "found on target", ".2f", "Search", _NO_POINT),
    Measure("pointed_share", "pointed share", ".2f", "Search"),
    _gaze("entropy_bits", "entropy", "bits", ".2f", "Gaze", "fewer grid cells visited", "more grid cells visited"),
    _gaze("amplitude_deg", "amplitude", "°", ".2f", "Gaze", "shorter saccades", "longer saccades", _NO_SACCADE),
    _gaze("refixation_rate", "refixation rate", "", ".2f", "Search", "fewer refixations", "more refixations"),
    _gaze("length_deg", "length", "°", ".1f", "Gaze", "shorter paths", "longer paths"),
    _gaze("center_bias_deg", "centre bias", "°", ".1f", "Gaze", "nearer the centre", "farther from the centre"),
    _gaze("turn_angle_deg", "turn angle", "°", ".1f", "Search", "straighter paths", "sharper turns", _NO_TURN),
    _gaze("hull_area_deg2", "hull area", "°²", ".1f", "Search", "less area covered", "more area covered"),
    Measure("fixation_ms", "fixation duration", ",.0f", "Gaze People", unit="ms"),
    Measure("scanmatch_within", "ScanMatch within", ".2f", "Gaze Agreement", _NO_PAIR, _CONSISTENCY),
    Measure("scanmatch_reference", "ScanMatch to reference", ".2f", "Agreement", rule=_PLACES),
    Measure("density_cc", "density CC", "z.2f", "Agreement"),
    Measure("density_nss", "density NSS", "z.2f", "Agreement"),
    Measure("density_kl", "density KL", ".2f", "Agreement", unit="nats"),
    Measure("tfp_mismatch", "TFP mismatch", ".2f", "Agreement"),
    _count("n_existence_present", "present asked", "One-shot"),
    Measure("existence_present", "right on present", ".2f", "One-shot"),
    _count("n_existence_absent", "absent asked", "One-shot"),
    Measure("existence_absent", "right on absent", ".2f", "One-shot"),
    Measure("yes_bias", "yes-bias", ".2f", "One-shot"),
    _count("n_localization", "asked to point", "One-shot"),
    Measure("localization", "pointed in box", ".2f", "One-shot"),
    _count("n_unreadable", "unreadable", "One-shot"),
    *(Measure(f"tfp_1_{margin:g}deg", f"{margin:g}°", ".2f", "Tolerance") for margin in TOLERANCES_DEG),
    Measure("range", "range", ".2f", "Tolerance"),
    Measure("large_from_deg2", "large from", ".1f", "Strata", unit="°²"),
    Measure("near_up_to_deg", "near up to", ".1f", "Strata", unit="°"),
    Measure("tfp_auc", "TFP-AUC", ".3f", "Field Published"),
    Measure("probability_mismatch", "probability mismatch", ".3f", "Field Published"),
    *(Measure(f"sequence_score_{how}", f"sequence score, {how}", ".3f", "Field Published") for how in ("whole", "cut")),
    *(Measure(f"edit_distance_{how}", f"edit distance, {how}", ".3f", "Field") for how in ("whole", "cut")),
    *(Measure(f"multimatch_{name}", f"MultiMatch {name}", ".3f", "MultiMatch Published") for name in DIMENSIONS),
    Measure("fixations", "fixations", "g", "People"),
    Measure("response_ms", "response time", ",.0f", "People", unit="ms"),
)
MEASURES = {measure.key: measure for measure in _DECLARED}
# For each question, the rules of the measures behind its answer.
RULES = {
    question: {each.key: each.rule for each in _DECLARED if each.rule and each.rule.question == question}
    for question in ("decide", "find", "gaze")
}
