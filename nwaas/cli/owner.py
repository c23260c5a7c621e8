"""The owner's commands."""

from typing import TYPE_CHECKING

import click

import nwaas
from nwaas.cli.console import device_option, open_home, quiet_models, say

if TYPE_CHECKING:
    from nwaas.description import Range


@click.command()
@click.option("--name", default="", help="Your name, as records will show it.")
@click.option("--out", metavar="PUBLIC_KEY", help="Write the public key to this file.")
def keygen(name: str, out: str | None) -> None:
    """Make your signing identity, or print the one that is there."""
    home = open_home()
    identity = nwaas.keygen(name, out=out, home=home)
    protection = "encrypted" if identity.encrypted else "not encrypted"
    say(f"{'Made a new' if identity.new else 'Found your'} identity in {home.path} ({protection}).")
    say(*([f"Name: {identity.name}"] if identity.name else []), f"Fingerprint: {identity.fingerprint}")
    if name and name != identity.name:
        say(f"A home holds one identity. For a separate {name!r}, set NWAAS_HOME to another folder.")
    say(*([f"Public key: {out}"] if out else identity.pem.splitlines()))


def describe_commitment(done: "nwaas.Committed") -> list[str]:
    test = done.test
    lines = [
        f"Committed as {done.id[:12]}, signed by {done.owner}.",
        f"The mark's NCC is {test.ncc:.3f} from your model, at most {test.wrong_key_ncc:.3f} from wrong keys, "
        f"and {test.plain_filter_ncc:.3f} from a plain filter.",
    ]
    if not test.encoder_trained:
        lines.append("The model gives no gradients, so G is untrained. Verdicts don't depend on it.")
    if test.repeatability < 1:
        lines.append(f"The model is random: it scores {test.repeatability:.2f} against a second run of itself.")
    return [*lines, f"Publish this file: {done.path}", f"Back up this folder, and keep it secret: {done.home}"]


@click.command()
@click.argument("model")
@click.option("--text", help="The mark, as a text. Default: COPYRIGHT.")
@click.option("--mark", metavar="IMAGE", help="The mark, as a picture.")
@click.option(
    "--range",
    "value_range",
    type=click.Choice(["unit", "signed", "byte"]),
    help="The model's pixel values: [0, 1], [-1, 1] or [0, 255]. Default: found by trial.",
)
@click.option("--out", metavar="FILE", help="The commitment to write. Default: NAME.commitment.json, here.")
@device_option
def commit(
    model: str, text: str | None, mark: str | None, value_range: "Range | None", out: str | None, device: str | None
) -> None:
    """Commit to MODEL, which stays untouched.

    MODEL is a safetensors, PyTorch or ONNX file, a folder that holds one, or WEIGHTS@FILE.py:NAME, where NAME()
    returns the nn.Module.
    """
    if text is not None and mark is not None:
        raise click.UsageError("Give --text or --mark, not both.")
    with quiet_models():
        done = nwaas.commit(
            model, text=text, mark=mark, out=out, value_range=value_range, device=device, home=open_home()
        )
    say(*describe_commitment(done))


@click.command()
@click.argument("commitment")
@click.option("--to", required=True, metavar="PUBLIC_KEY", help="The verifier's key file or fingerprint.")
@click.option("--out", required=True, metavar="OPENING", help="The sealed file to write.")
def disclose(commitment: str, to: str, out: str) -> None:
    """Seal the secrets of COMMITMENT to one verifier."""
    recipient = nwaas.disclose(commitment, to=to, out=out, home=open_home())
    say(
        f"Wrote {out}, which only {recipient} can open. Send it with the commitment and your model.",
        "It holds the key k, G, D and the mark, and a transcript reveals them to everyone who reads it.",
        "Later verdicts are unharmed by that: each audit draws a fresh challenge.",
    )
