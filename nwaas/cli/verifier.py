"""The verifier's command."""

import shlex
from typing import Any

import click

import nwaas
from nwaas.cli.console import (
    claim_options,
    device_option,
    exit_code,
    json_option,
    open_home,
    quiet_models,
    roots_option,
    say,
    say_json,
    source_option,
    tsa_option,
    warn,
)
from nwaas.errors import NwaasError
from nwaas.locator import is_url, without_credentials


def describe_audit(suspect: str, done: "nwaas.Audited") -> list[str]:
    from nwaas.jobs.wording import explain, next_step

    owner, verifier = (record.signer.key.fingerprint for record in (done.commitment, done.audit))
    check = shlex.join(["nwaas", "verify", str(done.transcript), "--owner", owner, "--verifier", verifier])
    details = [*explain(done), f"Next: {next_step(done)}", f"Picture: {done.picture}", f"Transcript: {done.transcript}"]
    return [f"{suspect}: {done.verdict}", *(f"  {line}" for line in (*details, f"To check it: {check}"))]


@click.command()
@click.argument("suspects", metavar="SUSPECT...", nargs=-1, required=True)
@claim_options
@click.option(
    "--control", "controls", multiple=True, metavar="MODEL", help="Another model offered. It changes no verdict."
)
@click.option("--first-seen", metavar="DATE", help="The suspect's first known date, which you attest.")
@source_option
@tsa_option
@roots_option
@click.option("--upscaler", metavar="NAME", help="At an AUTOMATIC1111 endpoint, the upscaler that is the suspect.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 1e6, min_open=True),
    metavar="SECONDS",
    default=300,
    help="For an endpoint's reply. Default: 300.",
)
@click.option("--out", metavar="DIR", default=".", help="The folder for transcripts and pictures. Default: this one.")
@device_option
@json_option
def audit(
    suspects: tuple[str, ...],
    first_seen: str | None,
    source: str | None,
    upscaler: str | None,
    timeout: float,
    out: str,
    as_json: bool,
    **options: Any,
) -> None:
    """Test whether each SUSPECT comes from the committed model, and sign a transcript.

    A suspect is named as a model is for `commit`, or is an endpoint's URL. Any verdict exits with 0.
    """
    if first_seen and len(suspects) > 1:
        raise click.UsageError("--first-seen is one suspect's date. Audit each by itself.")
    from nwaas.jobs.wording import summary

    access = nwaas.Access(timeout=timeout, upscaler=upscaler) if any(map(is_url, suspects)) else None
    with quiet_models():
        auditor = nwaas.Auditor(suspects=suspects, home=open_home(), **options)
    status = 0
    for argument in suspects:
        suspect = without_credentials(argument) if is_url(argument) else argument
        try:
            with quiet_models():
                done = auditor.audit(argument, out, first_seen=first_seen, source=source, access=access)
        except NwaasError as error:  # One bad file doesn't cost the others their audits.
            warn(error)
            status = exit_code(error)
            if as_json and len(suspects) > 1:
                unknown = dict.fromkeys(("verdict", "score", "ncc", "nccd", "transcript"))
                say_json({"suspect": suspect, **unknown, "error": str(error)})
            continue
        if as_json:
            paths = {"transcript": str(done.transcript.absolute()), "picture": str(done.picture.absolute())}
            say_json({"suspect": suspect, **summary(done), **paths})
        else:
            say(*describe_audit(suspect, done))
    raise click.exceptions.Exit(status)
