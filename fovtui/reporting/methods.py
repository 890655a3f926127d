"""A methods paragraph, written from what the study stored and from the report's settings."""

from itertools import groupby

import numpy as np

from fovtui.analysis.answers import FEWEST_PEOPLE, FEWEST_TRIALS
from fovtui.analysis.episodes import COLUMNS, ROWS, Group
from fovtui.analysis.factors import ordered
from fovtui.analysis.measures.catalog import NOTABLE_DELTA, RULES
from fovtui.analysis.results import Results
from fovtui.analysis.stats.bootstrap import RESAMPLES
from fovtui.hashing import canonical, key_of
from fovtui.search.conditions import EYE_TRACKER, GEISLER_PERRY, SHARP, blur_factor, crop_radius
from fovtui.search.episode import MAX_FIXATIONS
from fovtui.search.frame import HEIGHT, HIT_MARGIN_DEG, PIXELS_PER_DEGREE, WIDTH
from fovtui.text import count, listed, one_line, printable

_FOUND = {
    "moved": "counted as a last fixation only when it lay more than 1° from the current one",
    "always": "always counted as a last fixation",
    "never": "never counted as a fixation",
}
_MOST_LEVELS = 8  # to list
_DISPLAYS = {"graphics": ", in a terminal that shows pictures", "half-cells": ", in a terminal's half cells"}
_TOLD_APART = ("prompt", "served", "watched", "knows_box", "not_applied")
# For each table, its method for models and for people.
_WITHIN = {
    "contrasts": (
        "A model's contrasts are t intervals over trials, with seeds averaged: paired where both levels have the same"
        " trials, and otherwise Welch's.",
        "People's contrasts are paired t intervals on each participant's own means.",
    ),
    "slopes": (
        "A model's slopes are least-squares lines through its trials, with seeds averaged.",
        "People's slopes are the mean of each participant's least-squares slope, with its t interval.",
    ),
}
_GUIDED = (
    "Its search was guided, which is not the paper's prompted search: the model wrote no directives. It perceived each"
    " glimpse, through its logits at the image tokens and a yes-or-no question about the fovea, and a fixed rule with"
    " inhibition of return moved the eye and decided when to stop."
)
_CONDITIONS = {
    SHARP: "sharp is the unchanged scene",
    GEISLER_PERRY: "geisler-perry blurs the scene to match the fall-off of human acuity",
}


def methods(report: Results) -> list[str]:
    if not report.measured:
        return []
    searchers = [_searcher(list(groups)) for _, groups in groupby(report.measured, lambda group: group.searcher)]
    paragraphs = _task(report), " ".join(searchers), _procedure(report), _measures(report), _statistics(report)
    return [one_line(text) for text in paragraphs if text]


def prompts(report: Results) -> dict[str, str]:
    """Each prompt or instruction in full, by who was given it."""
    given: dict[str, list[str]] = {}
    for group in report.measured:
        text = report.procedure.get("instructions") if group.identity.kind == "pilot" else None
        if isinstance(text := group.identity.settings.get("prompt", text), str):
            given.setdefault(text, []).append(one_line(group.searcher))
    return {listed(searchers): printable(text) for text, searchers in given.items()}


def _task(report: Results) -> str:
    trials = report.dataset.trials
    used = np.concatenate([group.attempted["trial"] for group in report.measured])
    units = trials.units(used)[used]
    present, absent, every = (len(np.unique(units[kind])) for kind in (trials.present[used], trials.absent[used], ...))
    text = (
        f"The report covers {count(every, 'trial')} ({present:,} with the target present, {absent:,} with it absent),"
        f" in a frame of {WIDTH}×{HEIGHT} pixels at {PIXELS_PER_DEGREE} pixels per degree."
    )
    for name, levels in report.levels.items():
        if len(levels) <= _MOST_LEVELS:
            text += f" The factor {name} was {listed(map(str, ordered(levels)), 'or')}."
    if conditions := {group.condition for group in report.measured if group.decides and not group.eye_tracked}:
        views = [view for condition, view in _CONDITIONS.items() if condition in conditions]
        crops = sorted((radius, condition) for condition in conditions if (radius := crop_radius(condition)))
        views += [f"{condition} shows a disc of {radius:g}° radius on grey" for radius, condition in crops]
        if any((blur_factor(condition) or 1) > 1 for condition in conditions):
            views.append("gist-K lowers the resolution of the Geisler-Perry model of human acuity K-fold")
        text += (
            " Searchers began at the centre and, after each glimpse, looked elsewhere, named the target's place or"
            f" declared it absent, within {MAX_FIXATIONS} fixations."
        )
        if views:
            text += f" Of the viewing conditions, {'; '.join(views)}."
    return text


def _searcher(groups: list[Group]) -> str:
    label, identity = groups[0].searcher, groups[0].identity
    raters = len({rater for group in groups for rater in group.attempted["rater"].tolist()})
    conditions = listed(group.condition for group in groups)
    if identity.kind == "eye-tracker":
        under = "" if conditions == EYE_TRACKER else f", under {conditions}"
        return f"“{label}” is eye-tracker data from {count(raters, 'subject')}{under}."
    if groups[0].is_people:
        setting = "in a pilot" if identity.kind == "pilot" else "in duels, with feedback"
        display = _DISPLAYS.get(identity.settings.get("display", ""), "")
        return f"“{label}” is {count(raters, 'participant')} searching {setting}{display}, under {conditions}."
    if not groups[0].decides:
        return f"“{label}” is a set of imported scanpaths, which come without an answer."
    settings = ", ".join(_setting(name, value) for name, value in identity.settings.items() if name not in _TOLD_APART)
    where = " on a server" if identity.settings.get("served") else ""
    text = f"The {identity.kind} “{label}” ran{where} with {count(raters, 'seed')} under {conditions}"
    text += f" ({settings})." if settings else "."
    if lost := identity.settings.get("not_applied"):
        text += f" The server did not apply the {'settings' if ', ' in lost else 'setting'} for {lost}."
    if identity.knows_box:
        text += " It knows the box: it saw no pixels, and its evidence was simulated from the target's true place."
    if groups[0].is_watched:
        text += " Its episodes were picked by hand, and enter no comparison."
    return f"{text} {_GUIDED}" if groups[0].identity.is_guided else text


def _setting(name: str, value: object) -> str:
    text = value if isinstance(value, str) else canonical(value)
    if name == "guided":
        return f"edition {text} of the rule"
    if name.endswith("sha256"):
        text = text[:12]
    elif len(text) > 60:
        text = f"#{key_of(text)[:6]}"
    words = {"null": "unlimited" if name == "memory" else "not set", "true": "on", "false": "off"}
    return f"{name.replace('_', ' ').replace('sha256', 'SHA-256')} {words.get(text, text)}"


def _procedure(report: Results) -> str:
    """How the pilot was run, as far as the study has stored it."""
    if not any(group.identity.kind == "pilot" for group in report.measured):
        return ""
    facts, told = report.procedure, []
    if "present" in facts:
        practice = f", after {count(facts['practised'], 'practice trial')} with feedback" if facts["practised"] else ""
        planned = count(len(facts["present"]) + len(facts["absent"]), "trial")
        told.append(f"Each participant was given {planned} in an order of their own{practice}.")
        if len(facts["conditions"]) > 1:
            order = "came in blocks of counterbalanced order" if facts.get("order") == "blocked" else "were interleaved"
            told.append(f"Conditions {order}, and rotated over the trials in a Latin square across participants.")
        if facts.get("time_limit"):
            told.append(f"A trial ended after {facts['time_limit']:g} s, and then counted as not right.")
    if looks := sum(facts["inputs"].values()):
        shares = (f"by {name} ({number / looks:.0%})" for name, number in facts["inputs"].items())
        told.append(
            f"Looks were made {listed(shares) if len(facts['inputs']) > 1 else 'by ' + listed(facts['inputs'])}."
        )
    if widths := facts["scene_widths"]:
        size = f"{widths[0]:,}" if len(widths) == 1 else f"from {widths[0]:,} to {widths[-1]:,}"
        told.append(f"The scene was {size} pixels wide on the screen; degrees are the frame's, not the eye's.")
    return " ".join(told)


def _measures(report: Results) -> str:
    settings, (least, most) = report.settings, report.settings.response_limits
    told = [f"A hit is a fixation within {HIT_MARGIN_DEG:g}° of the target's box."]
    if any(group.decides and not group.eye_tracked for group in report.measured):
        told.append(
            f"The point given with FOUND {_FOUND[settings.found_fixation]}. An answer is right if its decision is,"
            " and its FOUND point, where it has one, is a hit."
        )
    if any(group.identity.is_prompted for group in report.measured):
        gated = "on all trials but those where they gave a wrong one-shot existence answer"
        told.append(f"Models were measured {gated if settings.gate else 'on every trial, ungated'}.")
    told.append("Wrong answers and capped episodes stayed in; failed and interrupted ones did not.")
    if any(row["n_no_directive"] for row in report.measured.values()):
        told.append("In accuracy, though, an episode that failed for want of a directive is a wrong answer.")
    if limits := [f"{word} {limit:,g} ms" for word, limit in (("under", least), ("over", most)) if 0 < limit < np.inf]:
        told.append(f"People's answers {' or '.join(limits)} were left out.")
    if any(row["d_prime"] is not None for row in report.measured.values()):
        told.append("d′ and the criterion use the log-linear correction.")
    told.append(
        f"Gaze measures were taken on present trials; entropy, refixation and ScanMatch use a {COLUMNS}×{ROWS} grid."
    )
    return " ".join(told)


def _statistics(report: Results) -> str:
    told: list[str] = []
    for name, words in _WITHIN.items():
        searchers = {row["searcher"] for row in report.rows[name]}
        told += dict.fromkeys(words[within.is_people] for within in report.within if within.searcher in searchers)
    people = {within.searcher for within in report.within if within.is_people}
    if any(row["searcher"] in people and not row["paired"] for row in report.rows["contrasts"]):
        told.append("Where the two levels were mostly had by different people, the interval is Welch's.")
    if told and any(len(factor.levels) > 1 for each in report.within for factor in list(each.factors.values())[1:]):
        if report.rows["slopes"]:
            told.append("Each slope was fitted within the levels of the other factors.")
        if report.rows["contrasts"]:
            told.append(
                "Each contrast was taken within the levels of the other factors, and averaged over them with a"
                " jackknife variance. Interactions were not tested."
            )
    if told:
        told.append(
            "Only accuracy counts the wrong answers, and its intervals are widened to allow for the number of episodes."
            " All are 95% and uncorrected."
        )
    if any(value for row in report.measured.values() for key, value in row.items() if key.endswith("_ci")):
        told.append(
            f"A group's 95% intervals come from jackknife variances over its trials{' and people' if people else ''},"
            " in Agresti and Coull's form for a share and Woodruff's for a median."
        )
    if report.mixed_models:
        told.append("The mixed models are REML fits with crossed random intercepts for trial and rater.")
    if report.field:
        told.append(
            "Sequence score, edit distance, MultiMatch and TFP-AUC follow Yang and others (CVPR 2020): at 512×320"
            " pixels, with hits inside the bare box, against the reference's successful scanpaths."
        )
    if report.references:
        margin = {name: rule.margin for rules in RULES.values() for name, rule in rules.items()}
        references = listed(f"“{group.searcher}”" for group in report.references.values())
        told.append(
            f"Groups were compared with {references} on the trials in common. Cliff's δ has 95%"
            f" percentile intervals, from {RESAMPLES:,} resamples of whole trials. The three answers use t intervals"
            " that add jackknife variances for the trials and for each side's people (a model's seeds are repeats),"
            " each with its own degrees of freedom. A searcher “differs” where a difference exceeds its margin and its"
            " 95% interval, Bonferroni-corrected within the question, excludes zero. It is “alike” where every"
            " difference is within its margin and no 90% interval reaches twice as far. The margins are"
            f" {margin['d_prime']} for d′, {margin['criterion']} for the criterion, {margin['tfp_1']} for TFP,"
            f" {NOTABLE_DELTA} for Cliff's δ and {margin['scanmatch_within']} for ScanMatch, both within a group and"
            f" against the reference. No answer rests on fewer than {FEWEST_TRIALS} trials or {FEWEST_PEOPLE} people,"
            " or on a group that lost more than a tenth of its episodes."
        )
    return " ".join(told)
