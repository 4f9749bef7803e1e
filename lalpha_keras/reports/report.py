"""Put a report together."""

import base64
import collections
import logging
import re
from pathlib import Path
from typing import Any

import jinja2

from lalpha_keras import __version__, files, messages
from lalpha_keras.reports import (
    comparison,
    floors,
    formats,
    grids,
    measures,
    names,
    overview,
    plots,
    published,
    samples,
    tables,
)
from lalpha_keras.reports.groups import Group, Section, differing, sections_of
from lalpha_keras.reports.output import Output
from lalpha_keras.reports.reading import find
from lalpha_keras.runs import outputs
from lalpha_keras.runs.summary import STATUSES
from lalpha_keras.texts import printable

_logger = logging.getLogger(__name__)
_LISTED, _WARNED = 50, 5  # The most runs that a list on the page names, and that messages do.


def write(
    runs: files.PathLike,
    out: files.PathLike = "report.html",
    baseline: str | None = None,
    metric: str | None = None,
    show_data: bool = False,
    floor: bool = True,
) -> Path:
    """Write a report on every run under a folder, and return the page's path.

    Args:
        runs: A folder with run folders at any depth, finished or not.
        out: The page. `NAME.html` has its tables in the folder `NAME_tables` beside it.
        baseline: Settings as "alpha_d=1,alpha_g=1", a row's name, or a folder under `runs`. By
            default the (1, 1)-GAN.
        metric: The score to rank and compare by; by default the runs' first.
        show_data: Draw a user's training points beside the generated ones.
        floor: Score a user's data against itself, which reads it unless that is cached.
    """
    root, output = Path(runs).expanduser(), Output(out)
    found, problems = find(root)
    for path in output.page, output.tables:
        outputs.harmless("out", path, {run.dataset for run in found})
    sections = sections_of(found, metric, problems)
    baselines = comparison.baselines(sections, baseline)
    for name, reason in problems[:_WARNED]:
        _logger.warning(printable(f"{root / name}: {reason}"))
    if len(problems) > _WARNED:
        _logger.warning(f"the report names {len(problems) - _WARNED:,} more.")

    counted = [run for section in sections for group in section.groups for run in group.runs]
    varied = differing([run.settings | run.sources for run in counted])
    texts: dict[str, str] = {}
    parts = [_part(section, baselines, show_data, floor) for section in sections]
    for number, (section, part) in enumerate(zip(sections, parts, strict=True), 1):
        prefix = f"{number}_" * (len(sections) > 1)
        for table in filter(lambda x: x.rows, part["written"]):
            stem = prefix + re.sub(r"\W", "_", table.name, flags=re.ASCII)[:80]
            shown = table.trimmed() if section.is_users else table  # Programs get every column.
            texts[f"{stem}.csv"], texts[f"{stem}.md"] = (
                formats.as_csv(table),
                formats.as_markdown(shown),
            )
            texts[f"{stem}.tex"] = formats.as_latex(shown)
        texts[f"{prefix}runs.csv"] = formats.as_csv(tables.runs(section, varied))
    left_out = tables.left_out(problems)
    if problems:
        texts["left_out.csv"] = formats.as_csv(left_out)
    statuses = collections.Counter(run.status for run in counted)
    cites = any(row.published for part in parts for table in part["written"] for row in table.rows)
    page = _template().render(
        title=root.resolve().name,
        statuses={status: statuses[status] for status in STATUSES if statuses[status]},
        problems=len(problems),
        left_out=left_out.first(_LISTED),
        parts=parts,
        folder=output.tables.name,
        credits=published.credits() if cites else [],
        version=__version__,
    )
    output.write(page, texts)
    return output.page


def _part(section: Section, baselines: list[Group], show_data: bool, floor: bool) -> dict[str, Any]:
    """Return what the page shows of a section, and under "written" its tables."""
    main = [tables.best(section)] if section.direction else []
    main.insert(int(measures.ranks_by_best(section)), tables.last(section))
    compared, gridded = comparison.table(section, baselines), grids.tables(section)
    written = [*main, compared, *gridded, overview.health(section)]
    leaders, scores = overview.leaders(section) if section.is_users else [], None
    if leaders:
        found = floors.of(leaders[0].runs[0]) if floor else floors.Floors({})
        written.append(scores := overview.scores(section, found))
    has_seeds = any(group.runs[1:] for group in section.groups)
    shown = [*main, compared] if has_seeds or len(leaders) < len(section.groups) else []
    groups = messages.bar("Drawing", len(section.groups), "settings", section.groups)
    pictures = {x: samples.best(section, x, show_data, is_large=x in leaders) for x in groups}
    with messages.waiting("Plotting"):
        trends, curves = plots.trends(section) if shown else [], plots.curves(section)
    settings = section.groups[0].settings
    return {
        "section": section,
        "written": written,
        "shared": names.listed(settings, (x for x in settings if x not in section.varied)),
        "leading_samples": list(filter(None, map(pictures.pop, leaders))),
        "concerns": overview.concerns(section),
        "scores": scores and scores.trimmed(),
        "conclusions": comparison.conclusions(compared),
        "tables": [x.trimmed() if leaders else x for x in shown if x.rows],
        "grids": gridded,
        "trends": trends,
        "curves": curves,
        "has_seeds": has_seeds,
        "samples": list(filter(None, pictures.values())),
        "unfinished": tables.unfinished(section).first(_LISTED),
    }


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.filters["text"] = lambda value: printable(str(value))
    return environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
