"""The report's opening: one sentence for each question that the study can ask, with what weakens it underneath."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from fovtui.analysis.arrays import Row
from fovtui.analysis.caveats import Caveat
from fovtui.analysis.dataset import condition_order
from fovtui.analysis.episodes import Group
from fovtui.analysis.factors import CONDITION, SET_SIZE
from fovtui.analysis.results import Results
from fovtui.reporting.effects import level_name, shown_contrasts, slope_place
from fovtui.reporting.numbers import TIE, interval, is_clear, side, span
from fovtui.search.conditions import EYE_TRACKER
from fovtui.text import count, listed, one_line

_MOST_IN_FULL = 3  # conditions, levels or groups that get a sentence each


class Statement(NamedTuple):
    sentence: str
    searchers: Sequence[str] = ()  # whom it is about
    caveats: Sequence[Caveat] = ()


def opening(report: Results) -> list[Statement]:
    """Findings come first. A caveat stands under the first sentence about its searcher, or else at the end."""
    if not report.measured:
        statements = [Statement(_why_empty(report))]
    else:
        questions = _questions(report)
        likeness, scores = [*_likeness(report), *_not_compared(report)], list(_scores(report, "accuracy"))
        effects = [statement for question in questions for statement in _effects(report, question)]
        if not (likeness or questions) or any(row["accuracy"] is None for row in report.representative.values()):
            scores += _scores(report, "tfp_1")
        several = len({group.searcher for group in report.representative}) > 1
        statements = likeness + (scores + effects if several else effects + scores)
        statements += [*_no_effects(report, questions), *_too_early(report), *_unscored(report)]
    placed = []
    waiting = [caveat._replace(text=one_line(caveat.text)) for caveat in report.caveats]
    for statement in statements:
        own = [each for each in waiting if each.searcher in statement.searchers or statement is statements[-1]]
        waiting = [each for each in waiting if each not in own]
        placed.append(Statement(one_line(statement.sentence), statement.searchers, [*statement.caveats, *own]))
    return placed


def _why_empty(report: Results) -> str:
    if report.dataset.searchers and report.settings.scenes:
        return f"No episode of this study is on the trials of {report.settings.scenes}."
    if report.settings.searcher and report.settings.condition:
        return "No finished episode has both that searcher and that condition."
    if report.settings.condition:
        return "No finished episode has that condition, unless its group is hidden."
    return "The study has no finished episodes to measure. Record some with watch, play or run, or import some."


def _name(report: Results, searcher: str, people: str = "people") -> str:
    """A model goes by its label. People need theirs only if the study has others."""
    peoples = {group.searcher for group in report.dataset.candidates if group.is_people}
    return searcher if searcher not in peoples else people if len(peoples) == 1 else f"{people} in {searcher}"


def _under(condition: str) -> str:
    return "With an eye tracker" if condition == EYE_TRACKER else f"Under {condition}"


def _best_first(report: Results, groups: Iterable[Group], key: str = "accuracy") -> list[Group]:
    return sorted(groups, key=lambda group: -(report.measured[group][key] or 0))


# How well did each do?

_SCORED = {"accuracy": "answered correctly", "tfp_1": "reached the target with the first saccade"}


def _scores(report: Results, key: str) -> Iterator[Statement]:
    """Under the clearest conditions. The contrasts tell of any others."""
    groups = [group for group, row in report.representative.items() if row[key] is not None]
    for condition in sorted({group.condition for group in groups}, key=condition_order)[:_MOST_IN_FULL]:
        ranked = _best_first(report, (group for group in groups if group.condition == condition), key)
        parts = [_score(report, group, key, first=group is ranked[0]) for group in ranked]
        yield Statement(f"{_under(condition)}, {_joined(parts)}.", [group.searcher for group in ranked])


def _score(report: Results, group: Group, key: str, first: bool) -> str:
    row = report.measured[group]
    who = _name(report, group.searcher, f"the {count(row['n_raters'], 'participant')}".replace("the 1 ", "the "))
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
            who, why = _name(report, group.searcher), " ".join(row["blanks"][:1])
            yield Statement(f"{_under(group.condition)}, {who} cannot be scored. {why}", [group.searcher])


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
    for group in _best_first(report, report.references):
        if _is_answered(report, group):
            pairs[group.searcher, report.references[group].searcher].append(group)
    for searchers, groups in pairs.items():
        groups.sort(key=lambda group: condition_order(group.condition))
        if len(groups) > 1 and sum(map(len, pairs.values())) > _MOST_IN_FULL:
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


def _lost_too_many(report: Results, group: Group) -> Group | None:
    return next((side for side in (group, report.references[group]) if side.lost_too_many), None)


def _not_compared(report: Results) -> Iterator[Statement]:
    conditions = defaultdict(list)
    for group in report.references:
        if loser := _lost_too_many(report, group):
            conditions[group.searcher, _like(report, group), loser.searcher].append(group.condition)
    for (searcher, like, whose), under in conditions.items():
        why = f"{'it' if whose == searcher else whose} failed to finish more than a tenth of its episodes"
        yield Statement(f"Under {listed(under)}, {searcher} is not compared with {like}: {why}.", [searcher, whose])


def _too_early(report: Results) -> Iterator[Statement]:
    spoken = {group.searcher for group in report.references if _is_answered(report, group)}
    waiting: dict[str, dict[str, str]] = defaultdict(dict)  # by reference and searcher, what the comparison lacks
    for group in report.references:
        if group.searcher not in spoken and not _lost_too_many(report, group):
            verdict = report.comparisons[group].verdicts["gaze"]
            lacks = f"needs {', '.join(verdict.needs)}" if verdict.needs else f"has {verdict.why}"
            waiting[_like(report, group)].setdefault(group.searcher, lacks)
    for like, lacking in waiting.items():
        verb, reasons = "searches" if len(lacking) == 1 else "search", set(lacking.values())
        reason = f": the comparison {reasons.pop()}" if len(reasons) == 1 else ""
        yield Statement(f"It is too early to say whether {listed(lacking)} {verb} like {like}{reason}.", [*lacking])


# Did a condition or a factor matter?


class _Change(NamedTuple):
    verb: str
    less: str
    more: str
    unit: str
    scale: int
    decimals: int  # a slope has one more


_CHANGES = {
    "response_ms": _Change("took", "less time", "longer", f"{TIE}ms", 1, 0),
    "fixations": _Change("made", "fewer fixations", "more fixations", "", 1, 1),
    "accuracy": _Change("scored", "lower in accuracy", "higher in accuracy", f"{TIE}points", 100, 1),
}


class _Question(NamedTuple):
    """What one searcher's contrasts with one level show, or its slopes in one factor."""

    searcher: str
    key: str  # of the rows' value
    preposition: str  # before a place
    measured_by: str
    rows: dict[str, list[Row]]  # by place: the other level, or where the slope was fitted


def _questions(report: Results) -> list[_Question]:
    found: dict[tuple[str, str, str, str], dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in report.rows["slopes"]:
        step = "for each further item" if row["factor"] == SET_SIZE else f"for each step of 1 in {row['factor']}"
        found[row["searcher"], "slope", "under", step][slope_place(row)].append(row)
    for row in shown_contrasts(report):
        preposition = "under" if row["factor"] == CONDITION else f"with {row['factor']}"
        found[row["searcher"], "difference", preposition, f"compared with {level_name(row, 'b')}"][
            str(row["a"])
        ].append(row)
    rank = [group.searcher for group in sorted(_best_first(report, report.measured), key=lambda g: not g.is_people)]
    return sorted(
        (_Question(*asked, rows) for asked, rows in found.items()), key=lambda each: rank.index(each.searcher)
    )


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]


def _lead(question: _Question, places: Iterable[str]) -> str:
    where = f"{_capitalised(question.preposition)} {listed(places)}"
    return f"{where.replace(f'Under {EYE_TRACKER}', _under(EYE_TRACKER))}, {question.measured_by},"


def _effects(report: Results, question: _Question) -> Iterator[Statement]:
    """Every effect that the tables star: with its size, or where there are many, by its direction."""
    starred = {place: clear for place, rows in question.rows.items() if (clear := [*filter(is_clear, rows)])}
    who = _name(report, question.searcher)
    if len(starred) > _MOST_IN_FULL or (len(starred) > 1 and _is_sloped(report, question)):
        sentence = f"{_capitalised(question.measured_by)}, {who} {_directions(question, starred)}"
        yield _counting(report, question, sentence, [row for rows in starred.values() for row in rows])
        return
    for place, rows in starred.items():
        sizes = defaultdict(list)
        for row in sorted(rows, key=lambda row: (not row["present"], [*_CHANGES].index(row["measure"]))):
            sizes[side(row["present"])].append(_size(row, question.key))
        changes = ", and ".join(f"{listed(each)} when the target was {when}" for when, each in sizes.items())
        yield _counting(report, question, f"{_lead(question, [place])} {who} {changes}", rows)


def _is_sloped(report: Results, question: _Question) -> bool:
    """Whether these are the contrasts of a factor whose slope has told the sizes."""
    first = next(iter(question.rows.values()))[0]
    sloped = {(row["searcher"], row["factor"]) for row in report.rows["slopes"]}
    return question.key == "difference" and (question.searcher, first["factor"]) in sloped


def _size(row: Row, key: str) -> str:
    change = _CHANGES[row["measure"]]
    spec, words = f",.{change.decimals + (key == 'slope')}f", change.more if row[key] > 0 else change.less
    bounds = sorted(abs(row[end]) * change.scale for end in ("ci_low", "ci_high"))
    return f"{change.verb} {abs(row[key]) * change.scale:{spec}}{change.unit} {words}{interval(bounds, spec, TIE)}"


def _directions(question: _Question, starred: dict[str, list[Row]]) -> str:
    places = defaultdict(list)  # by change, and the trials on which it showed
    for measure, change in _CHANGES.items():
        for place, rows in starred.items():
            for words, sign in (change.more, 1), (change.less, -1):
                sides = [row["present"] for row in rows if row["measure"] == measure and row[question.key] * sign > 0]
                if sides:
                    when = f" when the target was {side(sides[0])}" if len(sides) == 1 else ""
                    places[f"{change.verb} {words} {question.preposition}", when].append(place)
    return "; ".join(f"{change} {listed(where)}{when}" for (change, when), where in places.items())


def _counted(report: Results, searcher: str, rows: Sequence[Row]) -> str:
    if not any(group.is_people for group in report.measured if group.searcher == searcher):
        trials = sum(max((row["n"] for row in rows if row["present"] == each), default=0) for each in (True, False))
        return count(trials, "trial")
    if all(row["n"] == row.get("n_a", 0) + row.get("n_b", 0) for row in rows):
        return f"{span(row['n_a'] for row in rows)} participants against {span(row['n_b'] for row in rows)} others"
    people = span(row["n"] for row in rows)
    return f"{people} participant{'' if people == '1' else 's'}"


def _counting(report: Results, question: _Question, sentence: str, rows: Sequence[Row]) -> Statement:
    """The sentence, with whom it counted and whom it did not."""
    counted, caveats = _counted(report, question.searcher, rows), []
    if "participant" in counted and (left_out := min(row.get("n_left_out", 0) for row in rows)):
        how = "compares people with themselves" if rows[0]["paired"] else "compares different people"
        caveats.append(Caveat(f"This {how}, which leaves out {count(left_out, 'participant')}."))
    return Statement(f"{sentence} ({counted}).", [question.searcher], caveats)


def _no_effects(report: Results, questions: Sequence[_Question]) -> Iterator[Statement]:
    """Searchers of whom the same is to be said share a sentence."""
    found: dict[tuple[str, str, str], list[tuple[_Question, list[Row]]]] = defaultdict(list)
    for question in questions:
        for tested, words in (True, "showed no clear change"), (False, "had too little data to tell"):
            places = {
                place: rows
                for place, rows in question.rows.items()
                if not any(map(is_clear, rows)) and any(row["ci_low"] is not None for row in rows) == tested
            }
            if rows := [row for each in places.values() for row in each]:
                found[_lead(question, places), words, _counted(report, question.searcher, rows)].append(
                    (question, rows)
                )
    for (lead, words, _), alike in found.items():
        searchers = [question.searcher for question, _ in alike]
        sentence = f"{lead} {listed(_name(report, searcher) for searcher in searchers)} {words}"
        yield _counting(report, alike[0][0], sentence, alike[0][1])._replace(searchers=searchers)
