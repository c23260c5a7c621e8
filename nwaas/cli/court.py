"""The court's command."""

import click

import nwaas
from nwaas.cli.console import UNPINNED, json_option, say, say_json
from nwaas.errors import InvalidRecordError


def describe_verified(done: "nwaas.Verified") -> list[str]:
    from nwaas.jobs.wording import explain

    options = " and ".join(f"--{role}" for role in done.unpinned)
    lines = [
        "Valid: the signers are the ones you named, and the verdict follows from the recorded answers."
        if done.valid
        else f"Consistent, but anyone could have made it: say whose keys you expect with {options}."
    ]
    for role, signer in (("Owner", done.commitment.signer), ("Verifier", done.audit.signer)):
        name = f" as {signer.name!r}" if signer.name else ""
        lines.append(f"{role}: {signer.key.fingerprint}, signed{name} at {signer.time} (self-declared)")
    checked = " (the file you gave)" if done.suspect_checked else ""
    lines += [f"Suspect: {file.name}, SHA-256 {file.sha256}{checked}" for file in done.audit.suspect.identity.files]
    limit = "That the answers came from these models rests on the verifier's signature."
    return [*lines, f"Verdict: {done.verdict}", *(f"  {line}" for line in (*explain(done), limit))]


@click.command()
@click.argument("transcript")
@click.option("--owner", metavar="PUBLIC_KEY", help="The owner's key file or fingerprint.")
@click.option("--verifier", metavar="PUBLIC_KEY", help="The verifier's key file or fingerprint.")
@click.option("--suspect", metavar="FILE", help="Also check that this is the file that was audited.")
@json_option
def verify(transcript: str, owner: str | None, verifier: str | None, suspect: str | None, as_json: bool) -> None:
    """Check TRANSCRIPT offline, and work its verdict out again.

    Exits with 0 if it is valid, 1 if it is not, and 3 if it is consistent but a signer wasn't named.
    """
    from nwaas.jobs.wording import summary

    try:
        done = nwaas.verify(transcript, owner=owner, verifier=verifier, suspect=suspect)
    except InvalidRecordError as error:
        if as_json:
            say_json({"status": "invalid", "valid": False, "error": str(error)})
        raise
    if as_json:
        status = {"status": "valid" if done.valid else "unpinned", "valid": done.valid, "unpinned": done.unpinned}
        say_json(status | summary(done))
    else:
        say(*describe_verified(done))
    raise click.exceptions.Exit(0 if done.valid else UNPINNED)
