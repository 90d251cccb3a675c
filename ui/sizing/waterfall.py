"""From the napkin's answer to the estimate's, a bar for each omission, as HTML."""

from itertools import accumulate, pairwise
from typing import Final

from core.sizing.gap import Gap
from core.units import show
from ui.common.charts import BLUE, GREEN, ORANGE

_STYLE: Final = """
.sw-waterfall { display: grid; grid-template-columns: auto minmax(4rem, 1fr) auto; margin: 0;
  gap: 0.3rem 0.75rem; align-items: center; font-size: 0.875rem;
  font-variant-numeric: tabular-nums; }
.sw-waterfall div { position: relative; height: 1.2rem; }
.sw-waterfall i { position: absolute; height: 100%; min-width: 2px; }
.sw-waterfall div + * { text-align: right; white-space: nowrap; }
"""


def waterfall(gap: Gap) -> str:
    reached = list(accumulate([gap.napkin, *(omission.change for omission in gap.omissions)]))
    low = min(0, *reached)
    width = max(0, *reached) - low or 1

    def row(tag: str, name: str, start: float, end: float, colour: str, value: str) -> str:
        place = (
            f"left: {(min(start, end) - low) / width:.2%}; width: {abs(end - start) / width:.2%}"
        )
        bar = f'<div><i style="background: {colour}; {place}"></i></div>'
        return f"<{tag}>{name}</{tag}>{bar}<{tag}>{value}</{tag}>"

    def whole(name: str, value: float) -> str:
        return row("b", name, 0, value, BLUE, show(round(value, 9), gap.unit))

    steps = "".join(
        row("span", name, start, end, ORANGE if change > 0 else GREEN, gap.signed(change))
        for (name, change, _), (start, end) in zip(gap.omissions, pairwise(reached), strict=True)
    )
    return (
        f'<figure class="sw-waterfall" aria-label="{gap.title}"><style>{_STYLE}</style>'
        f"{whole('Napkin', gap.napkin)}{steps}{whole('Estimate', reached[-1])}</figure>"
    )
