"""The report's prose: the few sentences that answer this study's question, and the facts that they rest on."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from fovtui.analysis.answers import Verdict
from fovtui.analysis.arrays import Row
from fovtui.analysis.contrasts import CONDITION, SET_SIZE
from fovtui.analysis.episodes import Group
from fovtui.analysis.results import Results, why_unboxed, why_uncompared
from fovtui.analysis.stats.bootstrap import FEWEST_FOR_INTERVAL
from fovtui.reporting.numbers import TIE, interval, is_clear, side
from fovtui.reporting.tables import against_first, widest
from fovtui.search.conditions import EYE_TRACKER
from fovtui.text import count, listed, one_line

_MOST_OF_A_KIND = 3
_VERBS = {"decide": "decides", "find": "finds", "gaze": "moves its gaze"}
_TOPICS = {"decide": "deciding", "find": "finding", "gaze": "gaze"}
_NAMES = {"response_ms": "response time", "fixations": "the number of fixations", "accuracy": "accuracy"}
# Measure: its scale, its format, its verb, and the words for less and for more.
_CHANGES = {
    "response_ms": (1, ",.0f", "took", f"{{}}{TIE}ms less", f"{{}}{TIE}ms longer"),
    "fixations": (1, ".1f", "made", "{} fewer fixations", "{} more fixations"),
    "accuracy": (100, ".1f", "scored", "{} points lower in accuracy", "{} points higher in accuracy"),
}


def opening(report: Results) -> list[str]:
    if not report.measured:
        if report.dataset.searchers and report.settings.scenes:
            return [f"No episode of this study is on the trials of {one_line(report.settings.scenes)}."]
        if report.settings.searcher and report.settings.condition:
            return ["No finished episode has both that searcher and that condition."]
        if report.settings.condition:
            return ["No finished episode has that condition, unless its group is hidden."]
        return ["The study has no finished episodes to measure. Record some with watch, play or run, or import some."]
    answered = {
        group.searcher
        for group, comparison in report.comparisons.items()
        if any(verdict.answer for verdict in comparison.verdicts.values())
    }
    # A model that has been compared with people leaves its own contrasts to the tables.
    likeness, slopes, effects = list(_likeness(report)), list(_slopes(report)), list(_effects(report, answered))
    if answered:
        kinds = [likeness, slopes, effects]
    elif slopes or effects:
        kinds = [slopes, effects, list(_ranking(report)), likeness]
    else:
        kinds = [list(_performance(report)), likeness]
    sentences = [sentence for kind in kinds for sentence in kind[:_MOST_OF_A_KIND]]
    if any(len(kind) > _MOST_OF_A_KIND for kind in kinds):
        sentences.append("The tables have the rest.")
    return [one_line(sentence) for sentence in sentences]


def _who(report: Results, searcher: str, *conditions: str) -> str:
    """For people, those who searched under these conditions, or under any."""
    groups = [g for g in report.measured if g.searcher == searcher and (g.condition in conditions or not conditions)]
    if not groups[0].is_people:
        return searcher
    people = len({rater for group in groups for rater in group.attempted["rater"].tolist()})
    who = "the participant" if people == 1 else f"the {people} participants"
    return f"{who} of {searcher}" if len({group.searcher for group in report.measured if group.is_people}) > 1 else who


def _likeness(report: Results) -> Iterator[str]:
    waiting: dict[str, dict[str, Verdict]] = {}  # by reference, the searchers without any answer, and why
    for (searcher, reference), own in groupby(report.references, lambda g: (g.searcher, report.references[g].searcher)):
        groups = list(own)
        like = "people" if report.references[groups[0]].is_people and not groups[0].is_people else reference
        verdicts = [report.comparisons[group].verdicts for group in groups]
        if not any(verdict.answer for each in verdicts for verdict in each.values()):
            waiting.setdefault(like, {})[searcher] = verdicts[0]["gaze"]
        elif len(groups) <= 2:
            yield " ".join(_likeness_of(report, group, like) for group in groups)
        else:
            yield _likeness_over(report, groups, like)
    for like, reasons in waiting.items():
        if len(reasons) > 1:
            yield f"It is too early to say whether {listed(reasons)} search like {like}."
        else:
            searcher, reason = reasons.popitem()
            needs = f"needs {', '.join(reason.needs)}" if reason.needs else f"has {reason.why}"
            yield f"It is too early to say whether {searcher} searches like {like}: the comparison {needs}."


def _likeness_over(report: Results, groups: Sequence[Group], like: str) -> str:
    """For a searcher with many conditions: those under which it is alike."""
    answers = [(name, g.condition, report.comparisons[g].verdicts[name].answer) for name in _VERBS for g in groups]
    told = []
    for question, verb in _VERBS.items():
        if alike := [condition for name, condition, answer in answers if (name, answer) == (question, "alike")]:
            where = listed(alike) if len(alike) <= 3 else f"{len(alike)} of {len(groups)} conditions"
            told.append(f"{verb} like {like} under {where}")
    tally = Counter(answer for *_, answer in answers)
    rest = f"{count(tally['differs'], 'comparison')} of {len(answers) - tally[None]}"
    found = "; it ".join(told) or f"is not clearly like {like} under any of its {len(groups)} conditions"
    return f"{groups[0].searcher} {found}." + (f" It differs in {rest}." if tally["differs"] else "")


def _likeness_of(report: Results, group: Group, like: str) -> str:
    verdicts = report.comparisons[group].verdicts
    alike = [_VERBS[name] for name, verdict in verdicts.items() if verdict.answer == "alike"]
    told = [f"{listed(alike)} like {like}"] if alike else []
    for name, verdict in verdicts.items():
        if verdict.answer == "differs":
            how = ", ".join(verdict.ways[:2])
            told.append(f"{_VERBS[name]} differently{'' if told else f' from {like}'} ({how})")
    where = "" if group.condition == EYE_TRACKER or not group.decides else f"Under {group.condition}, "
    if not told:
        return f"{where}{group.searcher} is neither clearly like {like} nor clearly different."
    unclear = [_TOPICS[name] for name, verdict in verdicts.items() if verdict.answer == "unclear"]
    found = f"{told[0]}, but {listed(told[1:])}" if alike and told[1:] else listed(told)
    return f"{where}{group.searcher} {found}" + (f"; on {listed(unclear)} it is unclear." if unclear else ".")


def _effects(report: Results, skipped: set[str]) -> Iterator[str]:
    """The changes first, and then, in one sentence, all who showed none."""
    unchanged: dict[tuple[str, str], list[str]] = {}
    sloped = {(row["searcher"], row["factor"]) for row in report.rows["slopes"]}
    people = {within.searcher for within in report.within if within.is_people}
    for (searcher, factor), every in against_first(report).items():
        if (searcher, factor) in sloped or (searcher in skipped and factor == CONDITION and searcher not in people):
            continue
        rows, who = widest(every), _who(report, searcher)
        a, b = rows[0]["a"], rows[0]["b"]
        lead = f"Under {a}, compared with {b}," if factor == CONDITION else f"With {factor} {a}, compared with {b},"
        if searcher in people and not rows[0]["paired"]:
            lead, who = f"{lead[:-1]} in other people,", f"the participants of {searcher}"
        # People are timed. For a model, fixations stand in for time.
        measures = [name for name in _CHANGES if any(row["measure"] == name for row in rows)]
        measures = [name for name in measures if name != "fixations" or "response_ms" not in measures]
        tested = any(row["ci_low"] is not None for row in rows)
        told = {
            name: _change([row for row in rows if row["measure"] == name and (is_clear(row) or not tested)])
            for name in measures
        }
        changes, same = list(filter(None, told.values())), [_NAMES[name] for name in measures if not told[name]]
        caveat = [] if tested else ["There is too little data to tell this from chance."]
        if not changes:
            ending = " ".join([f"showed no {'clear ' if tested else ''}change in {' or '.join(same)}.", *caveat])
            unchanged.setdefault((lead, ending), []).append(who)
            continue
        sentences = [f"{lead} {who} {changes[0]}."]
        sentences += [f"{'They' if searcher in people else 'It'} also {change}." for change in changes[1:]]
        sentences += [f"{name.capitalize()} did not clearly change." for name in same if tested]
        yield " ".join(sentences + caveat)
    for (lead, ending), names in unchanged.items():
        yield f"{lead} {listed(names)} {ending}"


def _change(rows: Sequence[Row]) -> str:
    """One measure's change, with the target present and absent."""
    parts: list[str] = []
    for row in (row for row in rows if row["difference"]):
        scale, spec, verb, less, more = _CHANGES[row["measure"]]
        words = (more if row["difference"] > 0 else less).format(format(abs(row["difference"]) * scale, spec))
        if row["ci_low"] is not None:
            words += interval(sorted(abs(row[key]) * scale for key in ("ci_low", "ci_high")), spec, TIE)
        parts.append(
            f"{words} when it was absent" if parts else f"{verb} {words} when the target was {side(row['present'])}"
        )
    return " and ".join(parts)


def _slopes(report: Results) -> Iterator[str]:
    for (searcher, factor, condition), own in groupby(
        report.rows["slopes"], lambda row: (row["searcher"], row["factor"], row["condition"])
    ):
        every = list(own)
        timed = [row for row in every if row["measure"] == "response_ms"]
        spec, unit = ("z,.1f", "ms") if timed else ("z.2f", "fixations")
        parts = [
            f"{row['slope']:{spec}}{TIE}{unit}"
            + ("" if row["ci_low"] is None else interval((row["ci_low"], row["ci_high"]), spec, TIE))
            + f" when the target was {side(row['present'])}"
            for row in timed or [row for row in every if row["measure"] == "fixations"]
        ]
        if parts:
            step = "each further item" if factor == SET_SIZE else f"each step of 1 in {factor}"
            yield f"Under {condition}, {step} cost {_who(report, searcher, condition)} {' and '.join(parts)}."


def _ranking(report: Results) -> Iterator[str]:
    """The most and the least accurate searcher, under the first condition that has several."""
    scored = [(group, row) for group, row in report.measured.items() if row["accuracy"] is not None]
    for condition in dict.fromkeys(group.condition for group, _ in scored):
        rows = [row for group, row in scored if group.condition == condition and not group.is_watched]
        if len(rows) > 1:
            best, *_, worst = sorted(rows, key=lambda row: -row["accuracy"])
            low, high = (f"{_percent(row, 'accuracy')} for {row['searcher']}" for row in (worst, best))
            if worst["accuracy"] == best["accuracy"]:
                yield f"Under {condition}, accuracy was {best['accuracy']:.0%} for every searcher."
            else:
                yield f"Under {condition}, accuracy ran from {low} to {high}."
            return


def _percent(row: Row, key: str) -> str:
    return f"{row[key]:.0%}{interval(row[f'{key}_ci'], '.0%', TIE)}"


def _performance(report: Results) -> Iterator[str]:
    if len(report.representative) > _MOST_OF_A_KIND:
        yield from _ranking(report)
    for group, row in report.representative.items():
        told = []
        if row["accuracy"] is not None:
            episodes = count(row["n_present"] + row["n_absent"], "episode")
            told.append(f"answered correctly in {_percent(row, 'accuracy')} of {episodes}")
        if row["tfp_curve"]:
            told.append(
                f"reached the target with the first saccade in {_percent(row, 'tfp_1')} of target-present searches,"
                f" and in the end in {_percent(row, 'tfp_end')}"
            )
        where = "With an eye tracker" if group.condition == EYE_TRACKER else f"Under {group.condition}"
        who = _who(report, group.searcher, group.condition)
        if told:
            yield f"{where}, {who} {', and '.join(told)}."
        else:
            yield f"{where}, {who} cannot be scored. {' '.join(row['blanks'][:1])}"


def facts(report: Results) -> list[str]:
    """What was measured, and against whom."""
    settings, groups, rows = report.settings, list(report.measured), list(report.measured.values())
    if not groups:
        return []
    words = {
        "failed": "failed",
        "capped": "capped",
        "gated": "gated out",
        "grammar": "needed the grammar",
        "stuck": "stuck",
    }
    totals = {text: sum(row[f"n_{key}"] for row in rows) for key, text in words.items()}
    mishaps = ", ".join(f"{total:,} {text}" for text, total in totals.items() if total)
    episodes = count(sum(len(group.attempted) for group in groups), "episode")
    lines = [f"{episodes} in {count(len(groups), 'group')}" + (f": {mishaps}." if mishaps else ".")]
    if interrupted := sum(row["n_interrupted"] for row in rows):
        lines.append(f"Left out: {count(interrupted, 'interrupted episode')}.")
    if narrowed := [*settings.searcher, *settings.condition, *filter(None, (settings.scenes, settings.target))]:
        lines.append(f"Narrowed to {listed(narrowed)}.")
    if settings.found_fixation != "moved":
        lines.append(f"A FOUND point {settings.found_fixation} counts as a fixation.")
    pairs = [(row[key], row[f"{key}_ci"]) for row in rows for key in ("accuracy", "tfp_1")]
    if any(bounds for _, bounds in pairs) or any(row["ci_low"] is not None for row in report.rows["means"]):
        lines.append("Brackets hold 95% intervals.")
    if any(value is not None and not bounds for value, bounds in pairs):
        lines.append(f"A group's intervals take {FEWEST_FOR_INTERVAL} trials and, for people, two participants.")
    if any(group.is_watched for group in groups):
        lines.append("Watched episodes were picked by hand, and say nothing of a searcher in general.")
    served: dict[str, dict[str, None]] = {}
    for group, reference in report.references.items():
        served.setdefault(reference.searcher, {})[group.searcher] = None
    if served:
        names = served if len(served) == 1 else (f"{name} for {', '.join(them)}" for name, them in served.items())
        lines.append(f"Reference: {'; '.join(names)}.")
    if not settings.all:  # The long report has every reason for a blank. These are the ones that a reader would miss.
        lines += _explained((group, why_unboxed(group, row)) for group, row in report.measured.items())
        if settings.reference or any(group.is_people for group in report.dataset.candidates):
            reasons = [
                (group, why_uncompared(group, row, settings.reference)) for group, row in report.measured.items()
            ]
            lines += _explained(reasons)
    return [one_line(line) for line in lines]


def blanks(report: Results) -> list[str]:
    return _explained((group, reason) for group, row in report.measured.items() for reason in row["blanks"])


def _explained(reasons: Iterable[tuple[Group, str | None]]) -> list[str]:
    """Each reason for a blank once, with the groups that it applies to."""
    affected: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for group, reason in reasons:
        if reason:
            affected[reason][group.searcher].append(group.condition)
    lines = []
    for reason, searchers in affected.items():
        names = [
            f"{name} ({', '.join(conditions) if len(conditions) < 4 else count(len(conditions), 'condition')})"
            for name, conditions in searchers.items()
        ]
        lines.append(one_line(f"{reason} Applies to {', '.join(names)}."))
    return lines
