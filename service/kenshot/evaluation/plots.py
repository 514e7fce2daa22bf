"""An evaluation as a table, and its curves as a drawing."""

import html
from collections.abc import Iterator, Mapping, Sequence

from kenshot.evaluation.evaluator import Row, Standing
from kenshot.evaluation.metrics import Estimate, Figures

COLUMNS = {
    "accuracy": "accuracy",
    "auroc": "AUROC",
    "open_set_error": "open-set error",
    "unknown_accepted": "unknowns accepted",
    "known_right": "known right",
    "calibration_error": "calibration error",
}
_PANEL, _MARGIN, _PANELS_ACROSS = 240, 50, 4
_SCORER_COLOUR, _BASELINE_COLOURS = "#0b63ce", ("#8a8a8a", "#c26a00")


def table(rows: Sequence[Row], scorer: str, by_set: bool) -> str:
    """In percent, with half the width of the 95% interval."""
    lines = [["row", "", *COLUMNS.values(), "ours ÷ its"]]
    notes = []
    for row in rows:
        lines += _lines(
            row.name, scorer, row.scorer.mean, {x: y.mean for x, y in row.baselines.items()}
        )
        for name, figures in row.scorer.sets.items() if by_set else ():
            baselines = {baseline: each.sets[name] for baseline, each in row.baselines.items()}
            lines += _lines(f"  {name}", scorer, figures, baselines)
        notes += [
            f"{row.name}: {name.replace('_', ' ')} {_percent(estimate)}"
            for name, estimate in row.scorer.mean.items()
            if name not in COLUMNS
        ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    aligned = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
    return "\n".join([*aligned, "", *notes]).rstrip()


def curves(rows: Sequence[Row], scorer: str) -> str:
    """An SVG of known queries labelled right against unknowns accepted, a panel for each row."""
    drawn = [row for row in rows if row.scorer.curve]
    step, across = _PANEL + 2 * _MARGIN, max(1, min(len(drawn), _PANELS_ACROSS))
    panels = "".join(
        f'<g transform="translate({n % across * step + _MARGIN} {n // across * step + _MARGIN})">'
        f"{''.join(_panel(row, scorer))}</g>"
        for n, row in enumerate(drawn)
    )
    size = f'width="{across * step}" height="{-(-len(drawn) // across) * step}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
        f'<rect {size} fill="white"/>{panels}</svg>\n'
    )


def _lines(
    title: str, scorer: str, own: Figures, baselines: Mapping[str, Figures]
) -> list[list[str]]:
    def cells(figures: Figures) -> list[str]:
        return [_percent(figures[name]) if name in figures else "" for name in COLUMNS]

    def ratio(theirs: Figures) -> str:
        error = theirs.get("open_set_error")  # None if no episode has both kinds of query.
        return f"{own['open_set_error'].value / error.value:.3f}" if error and error.value else ""

    others = (["", name, *cells(theirs), ratio(theirs)] for name, theirs in baselines.items())
    return [[title, scorer, *cells(own), ""], *others]


def _percent(estimate: Estimate) -> str:
    return f"{estimate.value * 100:5.1f} ± {(estimate.high - estimate.low) * 50:.1f}"


def _panel(row: Row, scorer: str) -> Iterator[str]:
    side = _PANEL
    yield f'<text y="-10" font-weight="bold">{html.escape(row.name)}</text>'
    yield f'<rect width="{side}" height="{side}" fill="none" stroke="#ccc"/>'
    yield f'<text y="{side + 18}">unknowns accepted, 0 to 100%</text>'
    yield f'<text transform="translate(-8 {side}) rotate(-90)">known right, 0 to 100%</text>'
    for place, (name, standing) in enumerate(row.baselines.items()):
        yield from _trace(standing, name, _BASELINE_COLOURS[place], side - 26 - 16 * place)
    yield from _trace(row.scorer, scorer, _SCORER_COLOUR, side - 10)


def _trace(standing: Standing, name: str, colour: str, legend_height: int) -> Iterator[str]:
    """The curve, and a dot where the sets are on average at the threshold."""
    points = " ".join(f"{x * _PANEL:.1f},{(1 - y) * _PANEL:.1f}" for x, y in standing.curve)
    x, y = standing.mean["unknown_accepted"].value, standing.mean["known_right"].value
    yield f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>'
    yield f'<circle cx="{x * _PANEL:.1f}" cy="{(1 - y) * _PANEL:.1f}" r="4" fill="{colour}"/>'
    yield (
        f'<text x="{_PANEL - 8}" y="{legend_height}" text-anchor="end" fill="{colour}">'
        f"{html.escape(name)}</text>"
    )
