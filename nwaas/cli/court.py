"""The court's commands."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import click

import nwaas
from nwaas.cli.console import (
    UNPINNED,
    device_option,
    exit_code,
    json_option,
    quiet_models,
    roots_option,
    say,
    say_json,
    warn,
)
from nwaas.errors import InvalidRecordError, NwaasError


def _checking_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        roots_option,
        click.option("--suspect", metavar="FILE", help="Also check that this is the file that was audited."),
        click.option("--verifier", multiple=True, metavar="PUBLIC_KEY", help="A verifier's key file or fingerprint."),
        click.option("--owner", metavar="PUBLIC_KEY", help="The owner's key file or fingerprint."),
    ):
        command = option(command)
    return command


def _standing(done: "nwaas.Verified") -> str:
    if done.valid:
        return "Valid: the signers are the ones you named, and the verdict follows from the recorded answers."
    options = " and ".join(f"--{role}" for role in done.unpinned)
    return f"Consistent, but anyone could have made it: say whose keys you expect with {options}."


def describe_verified(done: "nwaas.Verified") -> list[str]:
    from nwaas.jobs.wording import explain

    lines, suspect = [_standing(done)], done.audit.suspect
    for role, record, moment in (
        ("Owner", done.commitment, done.committed_at),
        ("Verifier", done.audit, done.audited_at),
    ):
        name = f" as {record.signer.name!r}" if record.signer.name else ""
        lines.append(f"{role}: {record.signer.key.fingerprint}, signed{name} at {moment}")
    checked = " (the file you gave)" if done.suspect_checked else ""
    lines += [f"Suspect: {file.name}, SHA-256 {file.sha256}{checked}" for file in suspect.identity.files]
    lines += [f"Suspect: the endpoint {suspect.address}"] * (suspect.source == "endpoint")
    lines += [f"{each.role.title()}: {each.identity.label}" for each in done.audit.references if not each.rounded]
    limit = "That the answers came from these models rests on the verifier's signature. `nwaas replay` tests it."
    return [*lines, f"Verdict: {done.verdict}", *(f"  {line}" for line in (*explain(done), limit))]


def _invalid(error: InvalidRecordError) -> dict[str, object]:
    return {"status": "invalid", "valid": False, "failure": error.failure, "error": str(error)}


def _concurrence(checked: "list[nwaas.Verified]", as_json: bool) -> None:
    found = nwaas.Concurrence.of(checked)
    verdicts = ", ".join(done.verdict for done in checked)
    if as_json:
        say_json(asdict(found))
    elif not found.same_dispute:
        say("These transcripts are not of one dispute: the owner, the committed model or the suspect differs.")
    else:
        who = f"{found.verifiers} verifiers" if found.verifiers > 1 else "one and the same verifier"
        say(f"These {len(checked)} transcripts, from {who}, {'agree' if found.agree else 'disagree'}: {verdicts}.")


@click.command()
@click.argument("transcripts", metavar="TRANSCRIPT...", nargs=-1, required=True)
@_checking_options
@json_option
def verify(transcripts: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Check each TRANSCRIPT offline, and work its verdict out again. Of several, say whether they agree.

    Exits with 0 if all are valid, 1 if one is not, and 3 if they are consistent but a signer wasn't named.
    """
    from nwaas.jobs.wording import summary

    checked, failures = [], []
    for transcript in transcripts:
        say(*[f"{transcript}:"] * (len(transcripts) > 1 and not as_json))
        try:
            checked.append(done := nwaas.verify(transcript, **options))
        except NwaasError as error:
            if as_json and isinstance(error, InvalidRecordError):
                say_json(_invalid(error))
            warn(error)
            failures.append(exit_code(error))
            continue
        status = {"status": "valid" if done.valid else "unpinned", "valid": done.valid, "unpinned": done.unpinned}
        say_json(status | summary(done)) if as_json else say(*describe_verified(done))
    if len(checked) > 1 and not failures:
        _concurrence(checked, as_json)
    raise click.exceptions.Exit(min(failures, default=0 if all(done.valid for done in checked) else UNPINNED))


@click.command()
@click.argument("transcript")
@_checking_options
@click.option("--out", metavar="FILE", help="Default: NAME.report.html, beside the transcript.")
def report(transcript: str, out: str | None, **options: Any) -> None:
    """Verify TRANSCRIPT, then write one page for a judge, with an annex. The exit codes are those of `verify`."""
    from nwaas.jobs.report import report_path

    done = nwaas.report(transcript, out=out, **options)
    say(_standing(done), f"Wrote {out or report_path(transcript)}. Print it from a browser for a PDF.")
    raise click.exceptions.Exit(0 if done.valid else UNPINNED)


@click.command()
@click.argument("transcript")
@click.option("--model", metavar="MODEL", help="The committed model. Default: the file here that has its hash.")
@click.option("--suspect", metavar="MODEL", help="The suspect. Default: likewise.")
@click.option("--base", "--control", "references", multiple=True, metavar="MODEL", help="Each of the other models.")
@device_option
@json_option
def replay(transcript: str, as_json: bool, **options: Any) -> None:
    """Run TRANSCRIPT's audit again on the models. Exits with 1 unless they give the recorded answers."""
    try:
        with quiet_models():
            done = nwaas.replay(transcript, **options)
    except InvalidRecordError as error:
        if as_json:
            say_json(_invalid(error))
        raise
    found, endpoint = done.findings.challenge, done.recorded.audit.suspect.source == "endpoint"
    if as_json:
        figures = {"verdict": found.verdict, "score": found.score, "differences": done.differences}
        say_json({"status": "reproduced", **figures, "suspect_was_run": not endpoint})
        return
    largest = max(done.differences.values())
    say(f"Reproduced, to within {largest:.4f} grey levels: {found.verdict}, at {found.score:.3f}.")
    say(
        *["The endpoint wasn't asked again. Its raw replies, which are the verifier's testimony, were read anew."]
        * endpoint
    )


@click.command()
@click.argument("weights")
@json_option
def digest(weights: str, as_json: bool) -> None:
    """Print the hashes by which records name the file WEIGHTS: that of its tensors alone, and its own."""
    from msgspec import to_builtins

    found = nwaas.digest(weights)
    lines = [f"{found.tensors}  (tensors)", *(f"{file.sha256}  {file.name}" for file in found.files)]
    say_json(to_builtins(found)) if as_json else say(*lines)
