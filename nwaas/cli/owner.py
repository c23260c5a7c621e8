"""The owner's commands."""

from typing import TYPE_CHECKING, Any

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
    plain = "" if test.plain_filter_ncc is None else f", {test.plain_filter_ncc:.3f} from plain resizing"
    lines = [
        f"Committed as {done.id[:12]}, signed by {done.owner}.",
        f"The mark's NCC is {test.ncc:.3f} from your model{plain}, and up to {test.wrong_key_ncc:.3f} from wrong keys.",
    ]
    if not test.encoder_trained:
        lines.append("G is untrained, as for any generator or model without gradients. Verdicts don't depend on it.")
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
@click.option(
    "--input",
    metavar="SPEC",
    help="What can't be detected: latent:N, latent:N+label:C, rgb+mask, rgb+style or rgb+embedding:N.",
)
@click.option("--out", metavar="FILE", help="The commitment to write. Default: NAME.commitment.json, here.")
@device_option
@click.option("--recipe", type=click.Choice(["twins", "paper"]), default="twins", help="For the mark. Default: twins.")
@click.option("--encoder", type=click.Choice(["unet", "resnet", "cgan", "mlp"]), help="The paper's G.")
@click.option("--decoder", type=click.Choice(["ceilnet", "eeenet"]), help="The paper's D. Default: ceilnet.")
@click.option("--width", type=click.IntRange(1, 100), help="Of the paper's networks, in percent. Default: 100.")
@click.option("--minutes", type=click.FloatRange(0), help="The paper's recipe stops by then. Default: 30.")
@click.option("--data", metavar="DIR", help="Pictures for the paper's normal queries. Default: public probes.")
def commit(
    model: str,
    text: str | None,
    mark: str | None,
    value_range: "Range | None",
    input: str | None,
    out: str | None,
    device: str | None,
    recipe: str,
    **paper_options: Any,
) -> None:
    """Commit to MODEL, which stays untouched.

    MODEL is a safetensors, PyTorch or ONNX file, a folder that holds one, or WEIGHTS@FILE.py:NAME, where NAME()
    returns the nn.Module.
    """
    if text is not None and mark is not None:
        raise click.UsageError("Give --text or --mark, not both.")
    given = {name: value for name, value in paper_options.items() if value is not None}
    if given and recipe != "paper":
        raise click.UsageError(f"--{next(iter(given))} needs --recipe paper.")
    with quiet_models():
        done = nwaas.commit(
            model,
            text=text,
            mark=mark,
            out=out,
            input=input,
            value_range=value_range,
            recipe=nwaas.PaperRecipe(**given) if recipe == "paper" else None,
            device=device,
            home=open_home(),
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
