"""The secret that shows a browser to belong to whoever started the app.

A browser sends its cookies to every port of a host, and so to any other user's server on a shared
machine. So the cookie holds only a pass, made from the key, which opens the pages. Running code
takes the key itself, which the browser keeps in its storage for this one port.
"""

import hashlib
import hmac
import os
import re
import secrets
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Final

from filelock import FileLock

from questions.progress.location import data_folder

PARAMETER: Final = "key"
STORED_AS: Final = "shapewise-key"
_tickets: set[str] = set()


def launch_key() -> str:
    return _kept_in(data_folder() / "launch-key")


@cache
def _kept_in(file: Path) -> str:
    """The same after a restart. Where nothing can be written, it lasts for this run only."""
    key = secrets.token_hex(16)
    with suppress(OSError), FileLock(file.with_suffix(".lock")):
        if file.exists() and re.fullmatch(rb"[0-9a-f]{32}", kept := file.read_bytes().strip()):
            return kept.decode()
        file.unlink(missing_ok=True)
        with open(file, "x", opener=lambda path, flags: os.open(path, flags, 0o600)) as private:
            private.write(key)
    return key


def is_key(text: str) -> bool:
    given = text.strip().lower().encode(errors="replace")
    return secrets.compare_digest(given, launch_key().encode())


def cookie_name() -> str:
    """Two apps on one machine need two names."""
    return f"shapewise_key_{hashlib.sha256(launch_key().encode()).hexdigest()[:8]}"


def cookie_pass() -> str:
    return hmac.new(launch_key().encode(), b"\0pass", "sha256").hexdigest()


def holds_pass(cookies: Mapping[str, str]) -> bool:
    given = cookies.get(cookie_name(), "").encode(errors="replace")
    return secrets.compare_digest(given, cookie_pass().encode())


def link_with_key(address: str) -> str:
    return f"{address.rstrip('/')}/?{PARAMETER}={launch_key()}"


def link_with_ticket(address: str) -> str:
    """Gets one browser the key. For a command line, which the machine's other users can read."""
    _tickets.add(ticket := secrets.token_hex(16))
    return f"{address.rstrip('/')}/?{PARAMETER}={ticket}"


def use_ticket(text: str) -> bool:
    unused = text in _tickets
    _tickets.discard(text)
    return unused
