"""One look for every chart, in light and dark."""

from typing import TYPE_CHECKING, Final, get_args

import streamlit as st

from questions.pictures.drawing import HUES, Hue

if TYPE_CHECKING:
    import plotly.graph_objects as go

# Okabe and Ito's palette, which colour-blind readers can tell apart. Label the series as well.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY = COLOURS = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#8A8F98",
)  # fmt: skip
BY_HUE: Final = dict(zip(get_args(Hue), COLOURS, strict=True))
OF: Final = {name: BY_HUE[hue] for name, hue in HUES.items()}
"""The colour of each resource and phase, which is the one that it has in the lessons."""
_CONFIG: Final = {"displayModeBar": False}


def draw(figure: "go.Figure", *, key: str, height: int = 320) -> None:
    """Zooming is off, so that a chart does not trap scrolling on a phone."""
    figure.update_layout(
        height=height,
        colorway=COLOURS,
        margin={"l": 0, "r": 8, "t": 8, "b": 0},
        legend={"orientation": "h", "yanchor": "bottom", "y": 1.02, "x": 0},
        dragmode=False,
    )
    st.plotly_chart(figure, key=key, config=_CONFIG)
