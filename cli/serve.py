"""shapewise, with no subcommand: start the app."""

import gc
import os
import re
import socket
from pathlib import Path

from core.errors import Refusal

LOOPBACK = "127.0.0.1"


def _check_address(host: str, port: int | None) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port or 0), family=family).close()
    except (OSError, TypeError) as error:
        where = f"{host[:80]}:{port}" if port else host[:80]
        raise Refusal(f"Cannot listen on {where}: {error}.") from None


def serve(host: str, port: int | None, hosted: bool, url: str) -> None:
    from questions.progress import rebuild
    from questions.progress.location import database_url
    from questions.progress.sharing import Limits, SharedStore

    if url and not re.fullmatch(r"https?://[^\s/?#]+(/[^\s?#]*)?", url, re.IGNORECASE):
        raise Refusal(f"--url takes an address like https://example.org, not {url[:80]!r}.")
    _check_address(host, port)
    if hosted:
        SharedStore(database_url(), Limits.from_environment()).close()
    else:
        rebuild.start()  # Before Streamlit is imported, so that the two overlap.
    gc.disable()  # Imports make no garbage. ui/startup.py turns it on again.
    from streamlit.web import cli

    os.environ.update(SHAPEWISE_HOSTED=str(int(hosted)), SHAPEWISE_URL=url)
    app = Path(__file__).resolve().parents[1] / "app.py"
    flags = [f"--server.address={host}"]
    flags += [f"--server.port={port}"] if port else []
    flags += ["--server.headless=true"] if hosted else []
    cli.main(["run", str(app), *flags], prog_name="shapewise")
