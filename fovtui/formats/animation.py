"""Stored episodes as pictures: for the screen, as an animation, or as a figure."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from PIL import Image, ImageDraw

from fovtui.errors import FovtuiError, InputError
from fovtui.formats.outputs import Export, Written, output
from fovtui.protocols.transcript import brief, evidence_of, evidence_share, verdict, without_directive
from fovtui.search.conditions import SHARP, parse_condition
from fovtui.search.foveation import Glimpse, Scene
from fovtui.search.frame import HEIGHT, WIDTH
from fovtui.search.marks import (
    GREEN,
    SERIES,
    WHITE,
    Color,
    Line,
    Mark,
    Spot,
    draw_smooth,
    font,
    outline,
    priority_of,
    scanpath,
    tinted,
)
from fovtui.stimuli.images import find_picture, open_scene
from fovtui.stimuli.trial import Trial
from fovtui.study.filters import count_episodes
from fovtui.study.read import read_records, selected_trials
from fovtui.study.records import Record, Selection
from fovtui.study.store import Study
from fovtui.study.trials import as_stored, trials_of_image
from fovtui.text import with_fields

_INK, _PAPER = (225, 225, 225), (18, 18, 18)
_NEXT = SERIES[1]
_VERDICT_INK = {True: GREEN, False: (255, 135, 135), None: _INK}


def backdrop(study: Study, trial: Trial) -> tuple[Scene, str]:
    """The scene to draw a trial's episodes on. Without its picture: an empty frame, and why."""
    try:
        return open_scene(find_picture(trial, trials_of_image(study, trial.image).values()) or trial), ""
    except FovtuiError as error:
        return Scene(Image.new("RGB", (WIDTH, HEIGHT), (48, 48, 48))), with_fields(str(error))


def glimpse_of(record: Record, scene: Scene, index: int) -> Glimpse:
    """People at an eye tracker were shown the sharp scene."""
    condition = SHARP
    with suppress(FovtuiError):
        condition = parse_condition(record.condition)
    return Glimpse(scene, condition, record.episode.fixations[index])


def priority_at(record: Record, index: int) -> Image.Image | None:
    """The map made from this glimpse or, until there is one, the map that led to it."""
    steps = record.episode.steps[: index + 1]
    return priority_of(steps[-1]) if steps else None


def path_until(record: Record, index: int, color: Color = SERIES[0]) -> list[Mark]:
    episode = record.episode
    return scanpath(
        episode.fixations[: index + 1], episode.found if index == len(episode.fixations) - 1 else None, color
    )


def chosen_look(record: Record, index: int) -> list[Mark]:
    """Where the searcher chose to look from this fixation, if it has."""
    fixations = record.episode.fixations[index : index + 2]
    if len(fixations) < 2 or not record.episode.steps:
        return []
    return [Line(fixations, _NEXT, weight=1), Spot(fixations[1], _NEXT, str(index + 1))]


def truth(trial: Trial) -> list[Mark]:
    return [outline(box) for box in trial.boxes]


def group_name(record: Record) -> str:
    return f"{record.searcher.label or record.searcher.short_name} · {record.condition}"


def rater_name(record: Record) -> str:
    return f"seed {record.rater}" if record.searcher.kind in ("model", "program") else record.rater


def legend_names(records: Sequence[Record]) -> Sequence[str]:
    """What each scanpath is coloured by: its group, or its rater when there is one group."""
    groups = [group_name(record) for record in records]
    return [f"{groups[0]} · {rater_name(record)}" for record in records] if len(set(groups)) == 1 else groups


def overlay(records: Sequence[Record]) -> tuple[list[Mark], dict[str, Color]]:
    """Several scanpaths, the first on top, with their legend."""
    names = legend_names(records)
    legend = {name: SERIES[index % len(SERIES)] for index, name in enumerate(dict.fromkeys(names))}
    marks: list[Mark] = []
    for name, record in zip(names, records, strict=True):
        fixations, color = record.episode.fixations, legend[name]
        # Numbers on many scanpaths would hide the scene, so then only each one's end is marked.
        marks[:0] = (
            path_until(record, len(fixations) - 1, color)
            if len(records) <= 3
            else [Line(fixations, color), Spot(fixations[-1], color)]
        )
    boxes = dict.fromkeys(mark for record in records for mark in truth(record.trial))
    return [*marks, *boxes], legend


def _captioned(image: Image.Image, marks: Sequence[Mark], lines: Sequence[tuple[str, Color]], rows: int) -> Image.Image:
    unit = image.width / 1050
    draw_smooth(image, marks, unit=unit)
    page = Image.new("RGB", (image.width, image.height + round((rows * 22 + 16) * unit)), _PAPER)
    page.paste(image)
    for row, (text, color) in enumerate(lines[:rows]):
        at = 12 * unit, image.height + (8 + row * 22) * unit
        ImageDraw.Draw(page).text(at, " ".join(text.split()), color, font(round(16 * unit)))
    return page


def _on_picture(study: Study, records: Sequence[Record], scenes: Sequence[Trial]) -> list[Record]:
    """The episodes of one trial, on its picture. Without one, it is an error."""
    trial = records[0].trial
    known = [*as_stored(study, scenes, to_store=False), *trials_of_image(study, trial.image).values()]
    open_scene(shown := find_picture(trial, known) or trial)
    return [replace(each, trial=replace(each.trial, picture=shown.picture, source=shown.source)) for each in records]


def _draw_gauge(page: Image.Image, top: int, evidence: float, threshold: float) -> None:
    pen, color = ImageDraw.Draw(page), GREEN if evidence > threshold else SERIES[1]
    pen.rectangle((12, top + 6, 252, top + 14), (68, 68, 68))
    pen.rectangle((12, top + 6, 12 + 240 * evidence_share(evidence, threshold), top + 14), color)
    pen.rectangle((131, top, 133, top + 20), WHITE)
    pen.text((264, top), f"Evidence in the fovea {evidence:+.1f}, threshold {threshold:+.1f}", color, font(16))


def _frames(study: Study, record: Record) -> Iterator[Image.Image]:
    scene, _ = backdrop(study, record.trial)
    episode = record.episode
    title = f"Find: {record.trial.target}  ·  {group_name(record)} · {rater_name(record)}"
    for index in range(len(episode.fixations)):
        lines = [(title, WHITE), (f"Fixation {index}", SERIES[0])]
        evidence = None
        for step in episode.steps[index : index + 1]:
            evidence = evidence_of(step)
            lines[1] = f"Fixation {index}: {brief(step.directive)}", SERIES[0]
            words = f"{step.reasoning} {without_directive(step)}"[-2000:]
            lines += [(line, _INK) for line in textwrap.wrap(words, 125)[-3:]]
        seen = tinted(glimpse_of(record, scene, index).image(1050), priority_at(record, index))
        page = _captioned(seen, chosen_look(record, index) + path_until(record, index), lines, 5)
        if evidence:
            _draw_gauge(page, seen.height + 8 + 3 * 22, *evidence)
        yield page
    marks = [*path_until(record, len(episode.fixations) - 1), *truth(record.trial)]
    ending = [(line, _VERDICT_INK[record.right]) for line in textwrap.wrap(verdict(record), 125)]
    yield _captioned(Glimpse(scene, SHARP, episode.fixations[0]).image(1050), marks, [(title, WHITE), *ending], 5)


def _with_palette(page: Image.Image) -> Image.Image:
    """A palette made from the picture alone would leave out the colours of thin marks."""
    inks = [WHITE, SERIES[0], _NEXT, *_VERDICT_INK.values()]
    palette = page.reduce(2).quantize(256 - len(inks))
    palette.putpalette([*(palette.getpalette() or ()), *(level for ink in inks for level in ink)])
    return page.quantize(palette=palette, dither=Image.Dither.NONE)


def save_gif(study: Study, record: Record, path: Path, scenes: Sequence[Trial] = ()) -> None:
    """The episode glimpse by glimpse with the searcher's words, then the sharp scene with the target's box."""
    frames = map(_with_palette, _frames(study, _on_picture(study, [record], scenes)[0]))
    durations = [1200] * len(record.episode.fixations) + [3000]
    next(frames).save(path, "GIF", save_all=True, append_images=frames, duration=durations, loop=0)


def save_png(study: Study, records: Sequence[Record], path: Path, scenes: Sequence[Trial] = ()) -> None:
    """The scanpaths of one trial over its sharp scene."""
    records = _on_picture(study, records, scenes)
    trial = records[0].trial
    marks, legend = overlay(records)
    lines = [(f"Find: {trial.target}  ·  {trial.image}", WHITE), *legend.items()]
    _captioned(open_scene(trial).frame.copy(), marks, lines, len(lines)).save(path, "PNG")


def _first_id(study: Study, selection: Selection) -> int | None:
    if not (records := list(read_records(study, selection, steps=False, limit=1))):
        raise InputError("The study has no episodes to draw yet.")
    return records[0].id


def write_gif(study: Study, export: Export) -> Written:
    first = _first_id(study, export.selection)
    if (total := count_episodes(study, export.selection)) > 1:
        raise InputError(f"A GIF shows one episode, and {total:,} match. Choose one, such as ⟨episode⟩ {first}.")
    [record] = read_records(study, export.selection)
    with output(path := export.path or Path(f"episode-{first}.gif")) as draft:
        save_gif(study, record, draft, export.scenes)
    return Written(path, 1)


def write_png(study: Study, export: Export) -> Written:
    first = _first_id(study, export.selection)
    names = [
        *dict.fromkeys(f"{trial.image}:{trial.target}" for trial in selected_trials(study, export.selection).values())
    ]
    if len(names) > 1:
        raise InputError(f'A PNG shows one trial, and {len(names):,} match. Choose one, such as ⟨trial⟩ "{names[0]}".')
    records = list(read_records(study, export.selection, steps=False))
    with output(path := export.path or Path(f"scanpaths-{first}.png")) as draft:
        save_png(study, records, draft, export.scenes)
    return Written(path, len(records))
