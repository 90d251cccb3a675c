"""The shapewise command. Each subcommand has a module, which imports what is slow only when run."""

import io
import sys
from importlib import import_module
from keyword import iskeyword
from typing import Annotated, Final

import typer

from cli import serve
from core.errors import Refusal

_COMMANDS: Final = {
    "model": "model", "trace": "trace", "size": "size", "measure": "measure",
    "items": "questions", "ask": "questions", "grade": "questions", "plan": "plan",
    "export": "progress", "import": "progress", "guests": "progress", "code": "code",
}  # fmt: skip
"""The module that holds each."""


def app_for(first: str = "") -> typer.Typer:
    """With only that command if it is one, so that the others are not imported."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(invoke_without_command=True)(start)
    for name in [first] if first in _COMMANDS else _COMMANDS:
        command = getattr(import_module(f"cli.{_COMMANDS[name]}"), name + "_" * iskeyword(name))
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:  # An answer may start with a minus sign.
            app.command(name, context_settings={"ignore_unknown_options": name == "grade"})(command)
    return app


def start(
    context: typer.Context,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Default: the first free from 8501.")
    ] = None,
    host: Annotated[
        str, typer.Option(help="0.0.0.0 opens it to your phone, by a link with a key.")
    ] = serve.LOOPBACK,
    hosted: Annotated[
        bool, typer.Option("--hosted", envvar="SHAPEWISE_HOSTED", help="Keep visitors apart.")
    ] = False,
    url: Annotated[
        str, typer.Option(envvar="SHAPEWISE_URL", help="Behind a proxy, the address that is typed.")
    ] = "",
) -> None:
    """Practise for transformer interviews. With no command, start the app."""
    if context.invoked_subcommand is None:
        serve.serve(host.strip(), port, hosted, url.strip())


def run() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A card may have letters that a terminal lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app_for(*sys.argv[1:2])(prog_name="shapewise")
    except Refusal as refusal:
        print(f"Error: {refusal}", file=sys.stderr)
        sys.exit(2)
