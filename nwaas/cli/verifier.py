"""The verifier's command."""

import shlex

import click

import nwaas
from nwaas.cli.console import device_option, exit_code, json_option, open_home, quiet_models, say, say_json, warn
from nwaas.errors import NwaasError


def describe_audit(suspect: str, done: "nwaas.Audited") -> list[str]:
    from nwaas.jobs.wording import explain, next_step

    owner, verifier = (record.signer.key.fingerprint for record in (done.commitment, done.audit))
    check = shlex.join(["nwaas", "verify", str(done.transcript), "--owner", owner, "--verifier", verifier])
    details = [*explain(done), f"Next: {next_step(done)}", f"Picture: {done.picture}", f"Transcript: {done.transcript}"]
    return [f"{suspect}: {done.verdict}", *(f"  {line}" for line in (*details, f"To check it: {check}"))]


@click.command()
@click.argument("suspects", metavar="SUSPECT...", nargs=-1, required=True)
@click.option("--commitment", metavar="FILE", help="Default: the one in this folder.")
@click.option("--opening", metavar="FILE", help="Default: your own, or the one in this folder.")
@click.option("--model", metavar="MODEL", help="The committed model. Default: the file here that has its hash.")
@click.option("--out", metavar="DIR", default=".", help="The folder for transcripts and pictures. Default: this one.")
@device_option
@json_option
def audit(
    suspects: tuple[str, ...],
    commitment: str | None,
    opening: str | None,
    model: str | None,
    out: str,
    device: str | None,
    as_json: bool,
) -> None:
    """Test whether each SUSPECT comes from the committed model, and sign a transcript.

    A suspect is named as a model is for `commit`. Any verdict exits with 0.
    """
    from nwaas.jobs.wording import summary

    with quiet_models():
        auditor = nwaas.Auditor(
            commitment, opening=opening, model=model, suspects=suspects, device=device, home=open_home()
        )
    status = 0
    for suspect in suspects:
        try:
            with quiet_models():
                done = auditor.audit(suspect, out)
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
