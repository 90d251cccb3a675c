"""Setting up speech, and a second opinion."""

import streamlit as st

from ui.common import session, widgets
from ui.listening import settings

widgets.title("Listening")
st.write(
    "On any card, press `T` to type your answer before you turn it over. It then stands beside the "
    "key points, and counts towards being ready."
)
if session.hosted():
    st.info(
        "This copy is shared, so it takes no speech and asks no other model. Run shapewise on your "
        "own machine for those. Your keyboard's dictation works in any answer box."
    )
else:
    st.header("Speech")
    settings.speech()
    st.header("A second opinion")
    settings.opinion()
