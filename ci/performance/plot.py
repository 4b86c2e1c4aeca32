"""A dot plot of ratios on a logarithmic axis, as SVG."""

from html import escape
from math import log2

COLOURS = ("#0072b2", "#56b4e9", "#d55e00", "#009e73")
LABEL_WIDTH, PANEL_WIDTH, ROW_HEIGHT, TOP = 120, 340, 20, 64
LOWEST, HIGHEST = -5, 1


def text(x: float, y: float, words: str, anchor: str = "middle", colour: str = "#222") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{escape(words)}</text>'


def panel(left: int, bottom: int, title: str, series: dict[str, list[float]]) -> list[str]:
    def x_of(exponent: float) -> float:
        return left + 20 + (min(max(exponent, LOWEST), HIGHEST) - LOWEST) / (HIGHEST - LOWEST) * (PANEL_WIDTH - 40)

    parts = [text(left + PANEL_WIDTH / 2, TOP - 22, title)]
    for exponent in range(LOWEST, HIGHEST + 1):
        colour = "#222" if exponent == 0 else "#ddd"
        parts.append(f'<path d="M{x_of(exponent):.0f} {TOP - 12}V{bottom}" stroke="{colour}"/>')
        parts.append(text(x_of(exponent), bottom + 14, f"1/{2 ** -exponent}" if exponent < 0 else str(2 ** exponent)))
    for number, ratios in enumerate(series.values()):
        parts += (f'<circle cx="{x_of(log2(ratio)):.0f}" cy="{TOP + row * ROW_HEIGHT + 3 * number - 5}" r="3" '
                  f'fill="{COLOURS[number]}"/>' for row, ratio in enumerate(ratios))
    return parts


def ratio_plot(labels: list[str], panels: dict[str, dict[str, list[float]]]) -> str:
    width, bottom = LABEL_WIDTH + PANEL_WIDTH * len(panels), TOP + ROW_HEIGHT * len(labels) - 8
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 24}" '
             'font-family="sans-serif" font-size="12">', '<rect width="100%" height="100%" fill="#fff"/>']
    parts += (text(LABEL_WIDTH - 4, TOP + row * ROW_HEIGHT + 4, label, "end") for row, label in enumerate(labels))
    for number, name in enumerate(next(iter(panels.values()))):
        parts.append(text(LABEL_WIDTH + 20 + 90 * number, 18, f"\u25cf {name}", "start", COLOURS[number]))
    for number, (title, series) in enumerate(panels.items()):
        parts += panel(LABEL_WIDTH + number * PANEL_WIDTH, bottom, title, series)
    return "\n".join([*parts, "</svg>\n"])
