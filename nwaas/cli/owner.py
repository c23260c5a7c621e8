"""The owner's commands."""

from typing import Any

import click

import nwaas
from nwaas.cli.console import device_option, open_home, quiet_models, say, source_option, tsa_option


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
        lines.append(
            "G is untrained, as for any generator, denoiser or model without gradients. Verdicts don't depend on it."
        )
    if test.repeatability < 1:
        lines.append(f"The model is random: it scores {test.repeatability:.2f} against a second run of itself.")
    lines += [f"Declared base: {base.label}. Verifiers will need it too." for base in done.content.bases]
    if done.content.input.startswith("noise") and not done.content.bases:
        lines.append(
            "No base is declared. If this is a fine-tune, commit again with --base, or its siblings will match it."
        )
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
    help="What can't be detected: latent:N, latent:N+label:C, rgb+mask, rgb+style, rgb+embedding:N or noise:C.",
)
@click.option("--base", "bases", multiple=True, metavar="MODEL", help="A model that yours was trained from.")
@click.option("--supersedes", metavar="COMMITMENT", help="Make a fresh mark that keeps this commitment's date.")
@click.option("--released", metavar="DATE", help="When you first released the model, by your own word.")
@source_option
@tsa_option
@click.option("--out", metavar="FILE", help="The commitment to write. Default: NAME.commitment.json, here.")
@device_option
@click.option("--recipe", type=click.Choice(["twins", "paper"]), default="twins", help="For the mark. Default: twins.")
@click.option("--encoder", type=click.Choice(["unet", "resnet", "cgan", "mlp"]), help="The paper's G.")
@click.option("--decoder", type=click.Choice(["ceilnet", "eeenet"]), help="The paper's D. Default: ceilnet.")
@click.option("--width", type=click.IntRange(1, 100), help="Of the paper's networks, in percent. Default: 100.")
@click.option("--minutes", type=click.FloatRange(0), help="The paper's recipe stops by then. Default: 30.")
@click.option("--data", metavar="DIR", help="Pictures for the paper's normal queries. Default: public probes.")
def commit(model: str, recipe: str, **options: Any) -> None:
    """Commit to MODEL, which stays untouched.

    MODEL is a safetensors, PyTorch or ONNX file, a folder that holds one, or WEIGHTS@FILE.py:NAME, where NAME()
    returns the nn.Module. A diffusion model is a diffusers folder, a Hub name, or CHECKPOINT[@CONFIG_FOLDER], with
    +LORA[:SCALE] after it for each LoRA.
    """
    if options["text"] is not None and options["mark"] is not None:
        raise click.UsageError("Give --text or --mark, not both.")
    paper = {name: options.pop(name) for name in ("encoder", "decoder", "width", "minutes", "data")}
    given = {name: value for name, value in paper.items() if value is not None}
    if given and recipe != "paper":
        raise click.UsageError(f"--{next(iter(given))} needs --recipe paper.")
    with quiet_models():
        chosen = nwaas.PaperRecipe(**given) if recipe == "paper" else None
        done = nwaas.commit(model, recipe=chosen, home=open_home(), **options)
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
        "For a fresh mark that keeps the date, use `nwaas commit --supersedes`.",
    )


@click.command()
@click.argument("commitment")
@click.option("--out", required=True, metavar="FILE", help="The file to write, which only you can read.")
def key(commitment: str, out: str) -> None:
    """Write the secret key k of COMMITMENT, as the body of a request to a server's /verify."""
    nwaas.export_key(commitment, out=out, home=open_home())
    say(f"Wrote {out}. Keep it secret.")


@click.command()
@click.argument("record")
@click.option("--tsa", required=True, metavar="URL", help="An RFC 3161 authority.")
@click.option("--out", metavar="FILE", help="Write the result here. Default: add to RECORD itself.")
def stamp(record: str, tsa: str, out: str | None) -> None:
    """Add a timestamp to RECORD, a commitment or a transcript. It proves that the record exists now."""
    say(f"Timestamped {nwaas.stamp(record, tsa=tsa, out=out)}. Keep the authority's root certificate with it.")
