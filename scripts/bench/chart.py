"""The cold installs as an SVG bar chart, one panel a row, all on one scale."""

from collections.abc import Iterator, Mapping
from html import escape

from arena import LABELS
from measure import Result, Rows

COLOURS = {"hatpin": "#0b63ce", "hatpin-probes": "#7fb2ee", "curl": "#d8dce1"}
PEER_COLOUR = "#8c959f"
COLUMNS = 2
MARGIN, HEADING, LINE = 16, 34, 19
LABEL_WIDTH, BAR_WIDTH, VALUE_WIDTH = 124, 200, 52
PANEL_WIDTH = LABEL_WIDTH + BAR_WIDTH + VALUE_WIDTH


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{style}>{escape(words)}</text>'


def _panel(title: str, results: Mapping[str, Result], longest: float) -> Iterator[str]:
    bold = ' font-weight="bold"'
    yield _text(0, 12, title, f'{bold} font-size="13"')
    for index, (name, result) in enumerate(results.items()):
        top = (index + 1) * LINE + 3
        width = BAR_WIDTH * result.seconds / longest
        weight = bold if name == "hatpin" else ""
        yield _text(
            LABEL_WIDTH - 8, top + 11, LABELS[name], f'{weight} text-anchor="end"'
        )
        yield (
            f'<rect x="{LABEL_WIDTH}" y="{top}" width="{width:.1f}" height="14"'
            f' fill="{COLOURS.get(name, PEER_COLOUR)}"/>'
        )
        yield _text(LABEL_WIDTH + width + 5, top + 11, f"{result.seconds:.2f}", weight)


def svg(rows: Rows) -> str:
    longest = max(each.seconds for row in rows.values() for each in row.values())
    panel_height = (max(map(len, rows.values())) + 2) * LINE
    width = 2 * MARGIN + COLUMNS * PANEL_WIDTH
    height = MARGIN + HEADING + -(-len(rows) // COLUMNS) * panel_height
    title = "Cold install, in seconds (shorter is better)"
    lines = [
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}"'
            f' height="{height}" viewBox="0 0 {width} {height}" role="img"'
            ' font-family="Helvetica, Arial, sans-serif" font-size="12" fill="#1f2328">'
        ),
        f"<title>{title}</title>",
        '<rect width="100%" height="100%" fill="#fff"/>',
        _text(MARGIN, MARGIN + 13, title, ' font-size="15"'),
    ]
    for index, (label, results) in enumerate(rows.items()):
        x = MARGIN + index % COLUMNS * PANEL_WIDTH
        y = MARGIN + HEADING + index // COLUMNS * panel_height
        lines.append(f'<g transform="translate({x} {y})">')
        lines += [*_panel(label, results, longest), "</g>"]
    return "\n".join([*lines, "</svg>", ""])
