"""Puts the glossary on every page. It all runs in the browser, so looking up causes no rerun."""

from functools import cache

from questions.glossary.catalogue import AFTER_A_NUMBER, TOKEN, glossary
from questions.glossary.finding import LONGEST
from ui.common import files
from ui.common.streamlit_dom.page import run_module, script_data


@cache
def script() -> str:
    places = {entry: place for place, entry in enumerate(dict.fromkeys(glossary().values()))}
    data = {
        "entries": [entry._asdict() for entry in places],
        "forms": {form: places[entry] for form, entry in glossary().items()},
        "token": TOKEN,
        "afterANumber": AFTER_A_NUMBER,
        "longest": LONGEST,
    }
    code = files.read(
        "common/streamlit_dom/page_text.js", "glossary/finding.js", "glossary/glossary.js"
    )
    return (
        f"window.swGlossary ??= ((GLOSSARY) => {{\n{code}\nreturn true;\n}})({script_data(data)});"
    )


def offer_glossary() -> None:
    run_module("glossary", script())
