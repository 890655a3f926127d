"""The report's opening: one sentence for each question that the study can ask, with what weakens it underneath."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, islice

from fovtui.analysis.dataset import condition_order
from fovtui.analysis.episodes import Group
from fovtui.analysis.results import Results
from fovtui.reporting.changes import changes
from fovtui.reporting.numbers import TIE, interval, span
from fovtui.reporting.statements import MOST_IN_FULL, Statement, best_first, subject, under_condition
from fovtui.search.conditions import EYE_TRACKER
from fovtui.text import count, listed, one_line


def opening(report: Results) -> list[Statement]:
    """Findings come first. A caveat stands under the first sentence about its searcher, or else at the end."""
    if not report.measured:
        statements = [Statement(_why_empty(report))]
    else:
        effects, no_effects = changes(report)
        likeness, scores = [*_likeness(report), *_not_compared(report)], list(_scores(report, "accuracy"))
        if not (likeness or effects or no_effects) or any(
            row["accuracy"] is None for row in report.representative.values()
        ):
            scores += _scores(report, "tfp_1")
        several = len({group.searcher for group in report.representative}) > 1
        statements = likeness + (scores + effects + no_effects if several else effects + no_effects + scores)
        statements += [*_too_early(report), *_unscored(report)]
    placed, waiting = [], report.caveats
    for statement in statements:
        own = [each for each in waiting if statement.is_weakened_by(each) or statement is statements[-1]]
        waiting = [each for each in waiting if each not in own]
        caveats = [
            each._replace(text=one_line(each.text), advice=one_line(each.advice)) for each in (*statement.caveats, *own)
        ]
        placed.append(statement._replace(sentence=one_line(statement.sentence), caveats=caveats))
    return placed


def _why_empty(report: Results) -> str:
    if report.dataset.searchers and report.settings.scenes:
        return f"No episode of this study is on the trials of {report.settings.scenes}."
    if report.settings.searcher and report.settings.condition:
        return "No finished episode has both that searcher and that condition."
    if report.settings.condition:
        return "No finished episode has that condition, unless its group is hidden."
    return "The study has no finished episodes to measure. Record some with watch, play or run, or import some."


# How well did each do?

_SCORED = {"accuracy": "answered correctly", "tfp_1": "reached the target with the first saccade"}


def _scores(report: Results, key: str) -> Iterator[Statement]:
    """Under each searcher's clearest conditions. The contrasts tell of any others."""
    rows = report.representative if key == "accuracy" else report.sound
    groups = [group for group, row in rows.items() if row[key] is not None]
    clearest = (
        group for _, own in groupby(groups, lambda group: group.searcher) for group in islice(own, MOST_IN_FULL)
    )
    for condition in sorted({group.condition for group in clearest}, key=condition_order):
        ranked = best_first(report, (group for group in groups if group.condition == condition), key)
        parts = [_score(report, group, key, first=group is ranked[0]) for group in ranked]
        yield Statement(f"{under_condition(condition)}, {_joined(parts)}.", [group.searcher for group in ranked])


def _score(report: Results, group: Group, key: str, first: bool) -> str:
    row = report.measured[group]
    who = subject(report, group.searcher, f"the {count(row['n_raters'], 'participant')}".replace("the 1 ", "the "))
    episodes = int((group.attempted["scored"] if key == "accuracy" else group.present["boxed"]).sum())
    # Rounded as the tables round it, but never up to a perfect score.
    share = f"{min(row[key], 0.999):.1%}" if 0.995 <= row[key] < 1 else f"{round(row[key], 2):.0%}"
    share += interval(row[f"{key}_ci"], ".0%", TIE)
    unit = "episode" if key == "accuracy" else "target-present episode"
    told = (
        f"{who} {_SCORED[key]} in {share} of {count(episodes, unit)}" if first else f"{who} in {share} of {episodes:,}"
    )
    if group.lost_too_many:
        told += f" (it failed to finish {group.n_lost:,} of {len(group.attempted):,})"
    return told


def _joined(parts: Sequence[str]) -> str:
    return ", and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))


def _unscored(report: Results) -> Iterator[Statement]:
    for group, row in report.representative.items():
        if row["accuracy"] is None and row["tfp_1"] is None:
            who, why = subject(report, group.searcher), " ".join(row["blanks"][:1])
            yield Statement(f"{under_condition(group.condition)}, {who} cannot be scored. {why}", [group.searcher])


# Does it search like its reference?

_VERBS = {"decide": "decides", "find": "finds", "gaze": "moves its gaze"}
_TOPICS = {"decide": "deciding", "find": "finding", "gaze": "gaze"}


def _like(report: Results, group: Group) -> str:
    reference = report.references[group]
    return "people" if reference.is_people and not group.is_people else reference.searcher


def _is_answered(report: Results, group: Group) -> bool:
    return any(verdict.answer for verdict in report.comparisons[group].verdicts.values())


def _likeness(report: Results) -> Iterator[Statement]:
    pairs = defaultdict(list)
    for group in best_first(report, report.references):
        if _is_answered(report, group):
            pairs[group.searcher, report.references[group].searcher].append(group)
    for searchers, groups in pairs.items():
        groups.sort(key=lambda group: condition_order(group.condition))
        if len(groups) > 1 and sum(map(len, pairs.values())) > MOST_IN_FULL:
            yield Statement(f"{_answers_by_condition(report, groups)}, {_compared_on(report, groups)}.", searchers)
        else:
            yield from (Statement(_answers(report, group), searchers) for group in groups)


def _compared_on(report: Results, groups: Sequence[Group]) -> str:
    rows = [report.measured[group] for group in groups]
    told = f"on {span(row['n_shared_present_trials'] + row['n_shared_absent_trials'] for row in rows)} trials"
    if report.references[groups[0]].is_people:
        told += f" against {span(report.comparisons[group].n_reference_raters for group in groups)} people"
    return told


def _answers(report: Results, group: Group) -> str:
    verdicts, like = report.comparisons[group].verdicts, _like(report, group)
    alike = [_VERBS[name] for name, verdict in verdicts.items() if verdict.answer == "alike"]
    told = [f"{listed(alike)} like {like}"] if alike else []
    for name, verdict in verdicts.items():
        if verdict.answer == "differs":
            told.append(f"{_VERBS[name]} differently{'' if told else f' from {like}'} ({verdict.detail})")
    unclear = [_TOPICS[name] for name, verdict in verdicts.items() if verdict.answer == "unclear"]
    found = _joined(told) if told else f"is neither clearly like {like} nor clearly different"
    rest = f"; on {listed(unclear)} it is unclear" if told and unclear else ""
    where = "" if group.condition == EYE_TRACKER or not group.decides else f"Under {group.condition}, "
    return f"{where}{group.searcher} {found}, {_compared_on(report, [group])}{rest}."


def _answers_by_condition(report: Results, groups: Sequence[Group]) -> str:
    like, told = _like(report, groups[0]), []
    for question, verb in _VERBS.items():
        alike, differs = (
            [group.condition for group in groups if report.comparisons[group].verdicts[question].answer == answer]
            for answer in ("alike", "differs")
        )
        ways = [f"like {like} under {_which(alike, len(groups))}"] if alike else []
        if differs:
            rest = alike and len(alike) + len(differs) == len(groups) > 2
            ways.append(f"unlike {like} under {'the rest' if rest else _which(differs, len(groups))}")
        told += [f"{verb} {', but '.join(ways)}"] if ways else []
    unclear = (
        f"is neither clearly like {like} nor different under {listed((group.condition for group in groups), 'or')}"
    )
    return f"{groups[0].searcher} {'; it '.join(told) or unclear}"


def _which(conditions: Sequence[str], of: int) -> str:
    return f"all {of} conditions" if len(conditions) == of > 2 else listed(conditions)


def _not_compared(report: Results) -> Iterator[Statement]:
    conditions = defaultdict(list)
    for group in report.references:
        if loser := report.comparisons[group].loser:
            conditions[group.searcher, _like(report, group), loser.searcher].append(group.condition)
    for (searcher, like, whose), under in conditions.items():
        why = f"{'it' if whose == searcher else whose} failed to finish more than a tenth of its episodes"
        yield Statement(f"Under {listed(under)}, {searcher} is not compared with {like}: {why}.", [searcher, whose])


def _too_early(report: Results) -> Iterator[Statement]:
    spoken = {group.searcher for group in report.references if _is_answered(report, group)}
    waiting: dict[str, dict[str, str]] = defaultdict(dict)  # by reference and searcher, what the comparison lacks
    for group in report.references:
        if group.searcher not in spoken and not report.comparisons[group].loser:
            verdict = report.comparisons[group].verdicts["gaze"]
            lacks = f"needs {', '.join(verdict.needs)}" if verdict.needs else f"has {verdict.why}"
            waiting[_like(report, group)].setdefault(group.searcher, lacks)
    for like, lacking in waiting.items():
        verb, reasons = "searches" if len(lacking) == 1 else "search", set(lacking.values())
        reason = f": the comparison {reasons.pop()}" if len(reasons) == 1 else ""
        yield Statement(f"It is too early to say whether {listed(lacking)} {verb} like {like}{reason}.", [*lacking])
