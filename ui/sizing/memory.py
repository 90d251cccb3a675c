"""Where a GPU's memory goes. It is HTML, so the first view does not wait for plotly."""

from collections.abc import Mapping
from typing import Final

from core.units import show
from ui.common.charts import OF
from ui.common.widgets import put

_STYLE: Final = """
.sw-memory { margin: 0; font-size: 0.875rem; font-variant-numeric: tabular-nums; }
.sw-memory p { display: flex; flex-wrap: wrap; gap: 0 0.9rem; margin: 0 0 0.2rem; font-size: 1em; }
.sw-memory div { position: relative; display: flex; height: 1.6rem; margin-bottom: 0.7rem; }
.sw-memory div i { box-shadow: inset -1px 0 #fff8; }
.sw-memory div b { position: absolute; inset-block: -0.2rem; border-left: 2px dashed; }
.sw-memory p i { display: inline-block; width: 0.7em; height: 0.7em; margin-right: 0.3em; }
"""


def memory_chart(rows: Mapping[str, Mapping[str, float]], limit: float) -> None:
    """A stacked bar of bytes for each row, against the memory that the card reports."""
    full = 1.01 * max(limit, *(sum(parts.values()) for parts in rows.values()))

    def bar(name: str, parts: Mapping[str, float]) -> str:
        key = "".join(
            f'<span><i style="background: {OF[part]}"></i>{part} {show(size, "bytes")}</span>'
            for part, size in parts.items()
        )
        stack = "".join(
            f'<i style="background: {OF[part]}; width: {size / full:.2%}"></i>'
            for part, size in parts.items()
        )
        return (
            f'<p><b>{name}</b>{key}</p><div>{stack}<b style="left: {limit / full:.2%}"></b></div>'
        )

    put(
        f'<figure class="sw-memory"><style>{_STYLE}</style>'
        f"{''.join(bar(name, parts) for name, parts in rows.items())}"
        '<figcaption class="sw-quiet">Memory on each GPU. The dashed line is the '
        f"{show(limit, 'bytes')} that the card reports.</figcaption></figure>"
    )
