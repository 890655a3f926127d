"""One participant's way through the pilot: their order of trials, signing in, and beginning a trial."""

from dataclasses import replace

from fovtui.errors import FovtuiError, InputError
from fovtui.hashing import canonical
from fovtui.options import DEFAULT_PRACTICE
from fovtui.protocols.attempt import Attempt, now
from fovtui.protocols.pilot.design import PilotDesign, design_trials, stored_design
from fovtui.searchers.identity import Identity
from fovtui.stimuli.sets import practice_trials
from fovtui.stimuli.trial import Trial, shuffled
from fovtui.study.participants import enrol, has_joined, is_enrolled, seen_pictures, take_row
from fovtui.study.records import PILOT, Record
from fovtui.study.store import Study

BREAK_EVERY = 20
TIME_UP = "The time limit ran out."


def sequence(design: PilotDesign, participant: str, number: int) -> list[tuple[str, str]]:
    """Trial keys with their conditions, in this participant's order.

    The nth present and the nth absent trial share a condition, which moves on by one with each participant. So each
    condition is balanced for everyone, and every trial meets every condition once in a full round of participants.
    """
    planned = [
        (key, design.conditions[(index + number) % len(design.conditions)])
        for keys in (design.present, design.absent)
        for index, key in enumerate(keys)
    ]
    planned = shuffled(planned, "pilot", participant)
    if design.order == "blocked":
        blocks = _block_order(design, number)
        planned.sort(key=lambda entry: blocks.index(entry[1]))
    return planned


def _block_order(design: PilotDesign, number: int) -> list[str]:
    """A row of Williams's Latin square: 0, 1, -1, 2, -2 and so on, moved on by the participant's number."""
    size = len(design.conditions)
    steps = [(place + 1) // 2 if place % 2 else -place // 2 for place in range(size)]
    return [design.conditions[(step + number) % size] for step in steps]


def pictures_to_come(study: Study, participant: str) -> set[str | None]:
    """The pilot's pictures that someone who has joined it has yet to see."""
    design = stored_design(study)
    if not design or not has_joined(study, participant):
        return set()
    pictures = {trial.picture for key, trial in design_trials(study, design).items() if key not in design.spare}
    return pictures - seen_pictures(study, participant)


def join(study: Study, design: PilotDesign, participant: str, widest: int | None = None) -> list[Record]:
    """Sign someone in, and return what they have left to do: practice, then each trial that they have not seen.

    `widest` is the widest scene that their window shows. The first participant's becomes everyone's.
    """
    with study.transaction():
        stored = stored_design(study)
        if stored and design.scene_width == "first":
            design = replace(design, scene_width=stored.scene_width)
        if not stored or canonical(stored.note) != canonical(design.note):
            raise InputError("The design was changed in another terminal. Start this session again.")
        if design.scene_width == "first" and widest:
            study.set_note(PILOT, replace(design, scene_width=widest).note)
        participant = enrol(study, participant)
        number = take_row(study, participant, consented=now() if design.consent else None)
        trials = design_trials(study, design)
        seen = seen_pictures(study, participant)
    settings = {name: value for name, value in design.note.items() if name in ("display", "order", "time_limit")}
    who = Identity("pilot", "pilot", settings)
    measured = [
        Record(who, condition, trials[key], participant, number=place)
        for place, (key, condition) in enumerate(sequence(design, participant, number), 1)
    ]
    practice = [
        Record(who, design.conditions[index % len(design.conditions)], trial, participant, role="practice")
        for index, trial in enumerate(_practice(design, trials))
    ]
    return [record for record in (*practice, *measured) if record.trial.picture not in seen]


def _practice(design: PilotDesign, trials: dict[str, Trial]) -> list[Trial]:
    if design.practice is None:
        return list(practice_trials(DEFAULT_PRACTICE))
    if design.spare:
        return shuffled([trials[key] for key in design.spare], "practice")
    even = design.practice + design.practice % 2
    return list(practice_trials(even, like=trials.values())[: design.practice]) if even else []


def begin(study: Study, attempt: Attempt) -> None:
    """Store a person's trial before it is shown, so that after a crash the study knows that its picture was seen."""
    record = attempt.record
    with study.transaction():
        if not is_enrolled(study, record.rater):
            raise FovtuiError(f"{record.rater} has been erased from this study, so nothing more is recorded.")
        if record.role != "repeat" and record.trial.picture in seen_pictures(study, record.rater):
            raise FovtuiError(
                f"The ID {record.rater} has seen this picture in another terminal meanwhile."
                " Give each person an ID of their own, and start again."
            )
        attempt.save(attempt.episode)
