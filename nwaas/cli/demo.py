"""The whole story, on tiny models that are trained on the spot."""

import tempfile
from pathlib import Path

import click

import nwaas
from nwaas.cli.console import device_option, say
from nwaas.cli.court import describe_verified
from nwaas.cli.owner import describe_commitment
from nwaas.cli.verifier import describe_audit
from nwaas.errors import InvalidRecordError


def _step(title: str) -> None:
    click.secho(f"\n{title}", bold=True)


@click.command()
@click.option("--out", metavar="DIR", help="A new folder for the demo's files. Default: a temporary one.")
@device_option
def demo(out: str | None, device: str | None) -> None:
    """Run the whole story offline: an owner, a fine-tuned copy and an innocent look-alike."""
    from nwaas.jobs.demo import train_cast
    from nwaas.records import files

    folder = Path(out or tempfile.mkdtemp(prefix="nwaas-demo-"))
    owner, verifier = (nwaas.Home(folder / f"{role}-home") for role in ("owner", "verifier"))
    files.check_writable(owner.path)

    _step("1. Train three tiny upscalers. The innocent one has the owner's architecture and training images.")
    model, *suspects = train_cast(folder)
    say(f"They are in {folder}.")

    _step("2. The owner commits, and discloses the opening to a verifier.")
    keys = {role: folder / f"{role}.pub" for role in ("owner", "verifier")}
    nwaas.keygen("Demo owner", out=keys["owner"], home=owner)
    nwaas.keygen("Demo verifier", out=keys["verifier"], home=verifier)
    committed = nwaas.commit(model, text="ACME 2027", out=folder / "owner.commitment.json", device=device, home=owner)
    nwaas.disclose(committed.path, to=keys["verifier"], out=folder / "owner.opening", home=owner)
    say(*describe_commitment(committed))

    _step("3. The verifier audits both suspects.")
    auditor = nwaas.Auditor(committed.path, model=model, device=device, home=verifier)
    audits = [auditor.audit(suspect, folder) for suspect in suspects]
    for done in audits:
        say(*describe_audit(done.audit.suspect.identity.files[0].name, done))

    _step("4. A court checks the first transcript, with no model and no network.")
    say(*describe_verified(nwaas.verify(audits[0].transcript, owner=keys["owner"], verifier=keys["verifier"])))

    _step("5. Somebody changes one bit of it.")
    forged = bytearray(audits[0].transcript.read_bytes())
    forged[len(forged) // 2] ^= 1
    files.create(folder / "forged.transcript.zip", bytes(forged))
    try:
        say(
            *describe_verified(
                nwaas.verify(folder / "forged.transcript.zip", owner=keys["owner"], verifier=keys["verifier"])
            )
        )
    except InvalidRecordError as error:
        say(f"Invalid: {error}")
