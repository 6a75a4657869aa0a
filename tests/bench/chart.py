"""Draws the first table of docs/performance.md as bars.

python chart.py < docs/performance.md > docs/speed.svg
"""

import re
import sys

LEFT, UNIT, ROW_HEIGHT, TOP = 190, 60, 22, 34
TITLE = "Training speed, over the faster of XGBoost and LightGBM"


def read_ratios(page: str) -> list[tuple[str, float]]:
    pattern = r"^\| ([^|]+) \| ([^|]+) \|.*\| \*\*([\d.]+)x\*\* \|"
    rows = re.findall(pattern, page, re.MULTILINE)
    return [(f"{machine}, {workload}", float(ratio)) for machine, workload, ratio in rows]


def draw_bar(place: int, name: str, ratio: float) -> str:
    y, width = TOP + place * ROW_HEIGHT, round(ratio * UNIT)
    return (
        f'<text x="{LEFT - 8}" y="{y + 13}" text-anchor="end">{name}</text>'
        f'<rect x="{LEFT}" y="{y}" width="{width}" height="17" fill="#2b6cb0"/>'
        f'<text x="{LEFT + width + 6}" y="{y + 13}">{ratio}x</text>'
    )


def main() -> None:
    ratios = read_ratios(sys.stdin.read())
    width = LEFT + round(max(ratio for _, ratio in ratios) * UNIT) + 60
    height = TOP + len(ratios) * ROW_HEIGHT + 8
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"')
    print(' font-family="sans-serif" font-size="13">')
    print('<rect width="100%" height="100%" fill="white"/>')
    print(f'<text x="{LEFT}" y="20" font-weight="bold">{TITLE}</text>')
    for place, (name, ratio) in enumerate(ratios):
        print(draw_bar(place, name, ratio))
    print(f'<path d="M{LEFT + UNIT} {TOP}V{height - 10}" stroke="white" stroke-dasharray="3"/>')
    print("</svg>")


if __name__ == "__main__":
    main()
