"""Data goes to a script as it is, with no search for tables in it."""

import json

from streamlit import dataframe_util
from streamlit.testing.v1 import AppTest

DATA = {"nested": {"rows": [1, 2]}, "lines": ["a"]}


def page(data):
    from ui.common.component import component

    component("draw", "function draw() {}", key="drawn", data=data)


def test_streamlit_is_given_no_cause_to_load_pandas(monkeypatch):
    looked_at = []
    monkeypatch.setattr(dataframe_util, "determine_data_format", looked_at.append)
    app = AppTest.from_function(page, args=[DATA]).run()
    (drawn,) = app.get("bidi_component")
    assert (json.loads(drawn.proto.json), looked_at) == ([DATA], [])
