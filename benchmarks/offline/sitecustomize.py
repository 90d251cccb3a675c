"""Loaded first by each server that the harness starts, so that none contacts an outside address.

Streamlit has two ways of finding this machine's address. Each is replaced by a line in the log.
"""

import os
import sys
from types import ModuleType

# Streamlit itself is not imported here, which would change the order in which the app starts.
if _line := os.environ.get("STUBBED_LOOKUP"):

    def _stub() -> None:
        print(_line, file=sys.stderr, flush=True)

    sys.modules["streamlit.net_util"] = _module = ModuleType("streamlit.net_util")
    vars(_module).update(get_external_ip=_stub, get_internal_ip=_stub)
