"""The report as one HTML file, which needs nothing beside it."""

import base64
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import jinja2

from fovtui.analysis.mixed import fit_mixed_models
from fovtui.analysis.results import Results
from fovtui.reporting.contents import contents_of
from fovtui.reporting.figures.catalog import draw_figures
from fovtui.reporting.methods import methods, prompts
from fovtui.text import count, one_line, printable


def render_html(report: Results) -> str:
    if report.settings.all and not report.settings.mixed_models:
        report = replace(report, mixed_models=fit_mixed_models(report.references, report.dataset.trials))
    shown = contents_of(report)
    names = [*(name for section in shown.sections for name in section.figures), "conditions"]
    figures = {image.drawing.name: image for image in draw_figures(report, names)}
    lead = next((figures.pop(name) for name in names[:-1] if name in figures), None)
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    environment.filters |= {"printable": printable, "one_line": one_line, "count": count}
    return environment.from_string(Path(__file__).with_name("report.html.j2").read_text(encoding="utf-8")).render(
        report=report,
        study=one_line(report.path.name),
        version=version("fovtui"),
        opening=shown.opening,
        facts=shown.facts,
        lead=lead,
        sections=[
            each for each in shown.sections if each.tables or each.more_tables or figures.keys() & set(each.figures)
        ],
        figures=figures,
        methods=methods(report),
        prompts=prompts(report),
        blanks=shown.blanks,
    )
