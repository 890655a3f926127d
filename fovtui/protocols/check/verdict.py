"""The verdict of a model check: one table of requirements, for prompted and guided models alike."""

from collections.abc import Sequence
from typing import NamedTuple

from fovtui.protocols.check.evidence import Answers, Pointing, Searches, Share
from fovtui.protocols.check.findings import Finding
from fovtui.text import listed


class Requirement(NamedTuple):
    ability: str  # completes "it can …"
    share: Share
    least: float = 0.5
    chance: float = 0.0
    remedy: str = "Try a larger model; `fovtui models list` has some."

    @property
    def met(self) -> bool | None:
        """Yes if the share is at least `least` and surely above chance. No if it is surely below `least`."""
        low, high = self.share.interval
        if high < self.least:
            return False
        return True if low > self.chance and self.share.count >= self.least * self.share.n else None


def requirements(
    searches: Searches, answers: Answers | None = None, aim: Pointing | None = None
) -> dict[str, Requirement]:
    """A guided model answers no questions, so its episodes must also show that it holds back."""
    easier = "Try a larger model, or a clearer ⟨condition⟩. `fovtui watch` shows how it searches."
    table = {
        "completes": Requirement("finish its episodes", searches.completed, remedy=""),
        "finds": Requirement("find most targets", searches.finds, chance=searches.chance or 0, remedy=easier),
    }
    if not (answers and aim):
        return table | {"detects": Requirement("hold back when the target is not there", searches.false_alarms.rest)}
    thinking = "If it reasons before it answers, pass ⟨thinking⟩ or raise ⟨max_tokens⟩."
    readable = Requirement("give answers that can be read", answers.readable, remedy=thinking)
    if readable.met is False:  # The rest would blame its eyes for that.
        return {"answers": readable}
    return {
        "answers": readable,
        "points": Requirement("point", aim.hits, 0.6, aim.chance or 0),
        "detects": Requirement("tell whether the target is there", answers.accuracy, 0.75, 0.5),
        # Always giving one answer must not pass, even on a set where that answer is nearly always right.
        "yes": Requirement("say yes when the target is there", answers.says(True, present=True)),
        "no": Requirement("say no when the target is not there", answers.says(False, present=False)),
    } | table


def verdict_on(
    subject: str, table: dict[str, Requirement], options: Sequence[str], advice: Sequence[str], more: str
) -> Finding:
    """`options` are those to pass to `watch` and `run`, and `more` says how to get more trials."""
    lacking = [each for each in table.values() if each.met is False]
    if lacking:
        answer, text = (
            "cannot",
            f"{subject} cannot do the task: it cannot {listed((each.ability for each in lacking), 'or')}.",
        )
        advice = [*filter(None, [lacking[0].remedy]), *advice]
    elif unknown := [each.ability for each in table.values() if not each.met]:
        answer, text = "too-few-trials", f"{subject} did too few trials to tell whether it can {listed(unknown, 'or')}."
        advice = [more, *advice]
    else:
        answer, text = "can", f"{subject} can do the task" + (f" with {' '.join(options)}." if options else ".")
    met = {name: each.met for name, each in table.items()}
    facts = {"answer": answer, "text": text, "advice": list(advice), "options": list(options)}
    known = {"points": met.get("points", met.get("finds")), "detects": met.get("detects"), "requirements": met}
    return Finding("verdict", (text, *advice), facts | known | {"guided": answer if "⟨guided⟩" in options else None})
