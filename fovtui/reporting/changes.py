"""The opening's answers to whether a condition or a factor mattered: a searcher's contrasts and slopes in words."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from fovtui.analysis.arrays import Row
from fovtui.analysis.caveats import Caveat
from fovtui.analysis.contrasts import WithinSearcher
from fovtui.analysis.factors import CONDITION
from fovtui.analysis.results import Results
from fovtui.reporting.effects import level_name, shown_contrasts, shown_slopes, slope_place, step_name
from fovtui.reporting.numbers import TIE, decimals_for, interval, is_clear, side, span
from fovtui.reporting.statements import MOST_IN_FULL, Statement, best_first, subject, under_condition
from fovtui.search.conditions import EYE_TRACKER
from fovtui.text import count, listed

_MOST_PAIRS = 6  # of later levels, to name


class _Change(NamedTuple):
    noun: str
    verb: str
    less: str
    more: str
    unit: str
    scale: int
    decimals: int  # a slope has one more


_CHANGES = {
    "response_ms": _Change("time", "took", "less time", "longer", f"{TIE}ms", 1, 0),
    "fixations": _Change("fixations", "made", "fewer fixations", "more fixations", "", 1, 1),
    "accuracy": _Change("accuracy", "scored", "lower in accuracy", "higher in accuracy", f"{TIE}points", 100, 1),
}


class _Question(NamedTuple):
    """One searcher's contrasts with one level, or its slopes in one factor."""

    within: WithinSearcher
    factor: str
    key: str  # of the rows' value
    measured_by: str
    rows: dict[str, list[Row]]  # by place: the other level, or where the slope was fitted

    @property
    def preposition(self) -> str:
        if self.key == "slope":
            return "with" if self.within.factors[CONDITION].levels == [EYE_TRACKER] else "under"
        return "under" if self.factor == CONDITION else f"with {self.factor}"

    def lead(self, places: Iterable[str]) -> str:
        where = listed(places)
        where = under_condition(where) if where == EYE_TRACKER else _capitalised(f"{self.preposition} {where}")
        return f"{where}, {self.measured_by},"


def changes(report: Results) -> tuple[list[Statement], list[Statement]]:
    """Those that name every starred effect, and those on the rest. People come first, and then the best model."""
    found: dict[tuple[str, str, str, str], dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in shown_slopes(report):
        step = f"for {step_name(report, row['factor'])}"
        found[row["searcher"], row["factor"], "slope", step][slope_place(row)].append(row)
    for row in (shown := shown_contrasts(report)):
        base = f"compared with {level_name(row, 'b')}"
        found[row["searcher"], row["factor"], "difference", base][str(row["a"])].append(row)
    rank = [group.searcher for group in best_first(report, report.measured)]
    questions, clear = [], []
    for within in sorted(report.within, key=lambda each: (not each.is_people, rank.index(each.searcher))):
        own = [_Question(within, *asked[1:], rows) for asked, rows in found.items() if asked[0] == within.searcher]
        sloped = {question.factor for question in own if question.key == "slope"}
        clear += [each for question in own for each in _clear(report, question, sloped)]
        clear += _between_later_levels(report, within, shown)
        # A slope has told of its factor's levels, whether they differ or not.
        questions += [question for question in own if question.key == "slope" or question.factor not in sloped]
    return clear, list(_unclear(report, questions))


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]


def _clear(report: Results, question: _Question, sloped: set[str]) -> Iterator[Statement]:
    """With the size of each effect or, where they are many or a slope has given it, with their directions."""
    starred = {place: clear for place, rows in question.rows.items() if (clear := [*filter(is_clear, rows)])}
    who = subject(report, question.within.searcher)
    if len(starred) > (1 if question.key == "difference" and question.factor in sloped else MOST_IN_FULL):
        sentence = f"{_capitalised(question.measured_by)}, {who} {_directions(question, starred)}"
        yield _counting(question, sentence, [row for rows in starred.values() for row in rows])
        return
    for place, rows in starred.items():
        sizes = defaultdict(list)
        for row in sorted(rows, key=lambda row: (not row["present"], [*_CHANGES].index(row["measure"]))):
            sizes[side(row["present"])].append(_size(row, question.key))
        told = ", and ".join(f"{listed(each)} when the target was {when}" for when, each in sizes.items())
        yield _counting(question, f"{question.lead([place])} {who} {told}", rows)


def _size(row: Row, key: str) -> str:
    change = _CHANGES[row["measure"]]
    value, *bounds = (abs(row[name]) * change.scale for name in (key, "ci_low", "ci_high"))
    spec = f",.{decimals_for(min(bounds), change.decimals + (key == 'slope'))}f"  # so that no bound reads as zero
    words = change.more if row[key] > 0 else change.less
    return f"{change.verb} {value:{spec}}{change.unit} {words}{interval(sorted(bounds), spec, TIE)}"


def _directions(question: _Question, starred: dict[str, list[Row]]) -> str:
    places = defaultdict(list)  # by change, and the trials on which it showed
    for measure, change in _CHANGES.items():
        for place, rows in starred.items():
            for words, sign in (change.more, 1), (change.less, -1):
                sides = [row["present"] for row in rows if row["measure"] == measure and row[question.key] * sign > 0]
                if sides:
                    places[f"{change.verb} {words} {question.preposition}", _only(sides)].append(place)
    return "; ".join(f"{change} {listed(where)}{when}" for (change, when), where in places.items())


def _between_later_levels(report: Results, within: WithinSearcher, shown: Sequence[Row]) -> Iterator[Statement]:
    """The starred contrasts that only the table of all of them has."""
    told = set(map(id, shown))
    rest = [row for row in report.rows["contrasts"] if row["searcher"] == within.searcher and id(row) not in told]
    for factor in within.contrasted:
        starred = [row for row in rest if row["factor"] == factor and is_clear(row)]
        if ways := [way for measure in _CHANGES for way in _pairs(starred, measure)]:
            sentence = f"Among the later levels of {factor}, {subject(report, within.searcher)} {'; '.join(ways)}."
            yield Statement(sentence, [within.searcher], factor=factor)


def _pairs(starred: Sequence[Row], measure: str) -> list[str]:
    """Between which levels this measure differed, the higher one first."""
    change, sides = _CHANGES[measure], defaultdict(list)
    for row in starred:
        if row["measure"] == measure:
            high, low = (row["a"], row["b"]) if row["difference"] > 0 else (row["b"], row["a"])
            sides[f"with {high} than {low}"].append(row["present"])
    if len(sides) > _MOST_PAIRS:
        return [f"differed in {change.noun} between {len(sides):,} pairs"]
    pairs = defaultdict(list)  # by the trials on which they differed
    for pair, on in sides.items():
        pairs[_only(on)].append(pair)
    return [f"{change.verb} {change.more} {listed(own)}{when}" for when, own in pairs.items()]


def _only(sides: Sequence[bool]) -> str:
    return f" when the target was {side(sides[0])}" if len(sides) == 1 else ""


def _unclear(report: Results, questions: Sequence[_Question]) -> Iterator[Statement]:
    """Searchers of whom the same is to be said share a sentence."""
    found: dict[tuple[str, str, str], list[tuple[_Question, list[Row]]]] = defaultdict(list)
    for question in questions:
        for tested, words in (True, "showed no clear change"), (False, "gave too little data to tell"):
            places = {
                place: rows
                for place, rows in question.rows.items()
                if not any(map(is_clear, rows)) and any(row["ci_low"] is not None for row in rows) == tested
            }
            if rows := [row for each in places.values() for row in each]:
                found[question.lead(places), words, _counted(question, rows)].append((question, rows))
    for (lead, words, _), alike in found.items():
        (first, rows), searchers = alike[0], [question.within.searcher for question, _ in alike]
        sentence = f"{lead} {listed(subject(report, searcher) for searcher in searchers)} {words}"
        yield _counting(first, sentence, rows)._replace(searchers=searchers)


def _counted(question: _Question, rows: Sequence[Row]) -> str:
    if not question.within.is_people:
        trials = sum(max((row["n"] for row in rows if row["present"] == each), default=0) for each in (True, False))
        told = count(trials, "trial")
    elif question.key == "difference" and all(row["n"] == row["n_a"] + row["n_b"] for row in rows):
        told = f"{_some(rows, 'n_a', 'participant')} against {_some(rows, 'n_b', 'other')}"
    else:
        told = _some(rows, "n", "participant")
    others = question.within.varying(question.factor) if question.key == "difference" else ()
    return f"{told}, averaged over {listed(others)}" if others else told


def _some(rows: Sequence[Row], key: str, noun: str) -> str:
    number = span(row[key] for row in rows)
    return f"{number} {noun}{'' if number == '1' else 's'}"


def _counting(question: _Question, sentence: str, rows: Sequence[Row]) -> Statement:
    """The sentence, with whom it counted and what it left out."""
    statement = Statement(f"{sentence} ({_counted(question, rows)}).", [question.within.searcher])
    if question.key == "slope":
        return statement
    caveats, share = [], min(row["share_compared"] for row in rows)
    if question.within.is_people and (left_out := min(row["n_left_out"] for row in rows)):
        how = "compares people with themselves" if rows[0]["paired"] else "compares different people"
        caveats.append(Caveat(f"This {how}, which leaves out {count(left_out, 'participant')}."))
    if share < 0.9 and (others := question.within.varying(question.factor)):
        caveats.append(
            Caveat(f"This counts only the {share:.0%} of episodes that could be matched in {listed(others)}.")
        )
    return statement._replace(caveats=caveats, factor=question.factor)
