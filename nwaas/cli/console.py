"""The terminal: what is printed, what is asked, and the exit codes."""

import contextlib
import json
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from nwaas.errors import InvalidRecordError, NwaasError

if TYPE_CHECKING:
    from nwaas.records.home import Home

INVALID, BAD_INPUT, UNPINNED = 1, 2, 3

device_option = click.option("--device", help="Where models run, such as cpu or cuda:1. Default: CUDA if present.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, one object a line.")
tsa_option = click.option("--tsa", metavar="URL", help="An RFC 3161 authority, to timestamp the record.")
roots_option = click.option(
    "--tsa-root",
    "tsa_roots",
    multiple=True,
    metavar="FILE",
    help="The root certificate of an authority that you trust.",
)
source_option = click.option("--source", metavar="TEXT", help="Where anyone can check that date.")


def claim_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option(
            "--base",
            "bases",
            multiple=True,
            metavar="MODEL",
            help="A declared parent, or a model that you attest is older than the commitment.",
        ),
        click.option("--model", metavar="MODEL", help="The committed model. Default: the file here that has its hash."),
        click.option("--opening", metavar="FILE", help="Default: your own, or the one in this folder."),
        click.option("--commitment", metavar="FILE", help="Default: the one in this folder."),
    ):
        command = option(command)
    return command


def exit_code(error: NwaasError) -> int:
    return INVALID if isinstance(error, InvalidRecordError) else BAD_INPUT


def say(*lines: str, err: bool = False) -> None:
    """Names come from other people's files, so a control character is shown, and never obeyed."""
    encoding = (sys.stderr if err else sys.stdout).encoding or "utf-8"
    for line in lines:
        shown = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in line)
        click.echo(shown.encode(encoding, "backslashreplace").decode(encoding), err=err)


def say_json(value: object) -> None:
    click.echo(json.dumps(value))


def warn(error: NwaasError) -> None:
    say(f"{'Invalid' if isinstance(error, InvalidRecordError) else 'Error'}: {error}", err=True)


def quiet_models() -> contextlib.AbstractContextManager[object]:
    """Whatever a model's own code prints stays out of our output."""
    return contextlib.redirect_stdout(sys.stderr)


def _ask_passphrase(new: bool) -> str:
    question = "Passphrase for the new key (empty for none)" if new else "Passphrase"
    return str(click.prompt(question, "", hide_input=True, confirmation_prompt=new, show_default=False, err=True))


def open_home() -> "Home":
    from nwaas.records.home import Home

    return Home(prompt=_ask_passphrase if sys.stdin and sys.stdin.isatty() else None)
