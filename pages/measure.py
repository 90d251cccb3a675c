"""Predict a step's time, then measure it on this machine."""

import streamlit as st

from core.measure.records import DTYPES
from core.measure.sweeps import SWEEPS
from ui.common import url, widgets
from ui.common.model_picker import pick_model
from ui.common.widgets import say
from ui.measure import lab as measure_lab
from ui.measure.step import last_machine

STEP = "step"

widgets.title("Measure")
say(
    "Predict first. Then the real model runs here, with random weights, for 10 to 20 s.", "sw-quiet"
)
model_column, dtype_column = st.columns([3, 1])
with model_column:
    spec = pick_model()
with dtype_column:
    dtype = url.select("Precision", "dtype", {name: name for name in DTYPES}, "bf16")
titles = {STEP: "One step"} | {name: sweep.title for name, sweep in SWEEPS.items()}
experiment = url.select("Experiment", "experiment", titles, STEP, segments=True)

if experiment == STEP:
    measure_lab.one_step(spec, dtype)
else:
    measure_lab.sweep(experiment, spec, dtype)
if last_machine():
    st.page_link(
        "pages/size.py",
        label="Size a deployment on this machine →",
        query_params={"gpu": "this-machine"},
    )
