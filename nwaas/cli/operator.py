"""The commands of those who run a service or a model hub."""

import os
from dataclasses import asdict
from typing import Any

import click

import nwaas
from nwaas.cli.console import (
    claim_options,
    device_option,
    json_option,
    open_home,
    quiet_models,
    say,
    say_json,
    tsa_option,
)

_POSITIVE = click.FloatRange(0, 1e6, min_open=True)
memory_option = click.option(
    "--memory", "gigabytes", metavar="GB", type=_POSITIVE, default=16, help="For one model's process. Default: 16."
)
minutes_option = click.option("--minutes", metavar="N", type=_POSITIVE, default=30, help="For one model. Default: 30.")


@click.command()
@claim_options
@click.option("--host", default="127.0.0.1", help="Default: loopback. Any other address needs NWAAS_TOKEN.")
@click.option("--port", type=click.IntRange(0, 65535), metavar="PORT", default=8000, help="Default: 8000.")
@click.option("--rate", type=click.IntRange(1), metavar="N", default=30, help="Keys verified a minute. Default: 30.")
@memory_option
@minutes_option
@tsa_option
@device_option
def serve(
    commitment: str | None,
    opening: str | None,
    model: str | None,
    bases: tuple[str, ...],
    host: str,
    port: int,
    rate: int,
    gigabytes: float,
    minutes: float,
    tsa: str | None,
    device: str | None,
) -> None:
    """Serve the committed model: inference, verification by key and, with NWAAS_TOKEN, audits of uploads."""
    from nwaas import server
    from nwaas.jobs.node.queue import Queue, Terms

    token, home = os.environ.get("NWAAS_TOKEN", "").strip() or None, open_home()
    with server.listen(host, port, token) as listener:
        with quiet_models():
            claim = nwaas.Auditor(
                commitment, opening=opening, model=model, bases=bases, tsa=tsa, device=device, home=home
            ).claim
        kept = str(claim.path.absolute())
        terms = Terms(
            str(home.path), home.passphrase, kept, opening, model, bases, tsa, device, gigabytes, 60 * minutes
        )
        queue = Queue(home.path.absolute() / "audits" / claim.commitment.id, terms) if token else None
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        say(f"Serving commitment {claim.commitment.id[:12]} at {address}, described in /openapi.json.")
        server.run(server.create_app(claim, queue, token, rate), listener)


@click.command()
@click.argument("folder")
@click.option("--against", multiple=True, metavar="PATH", help="A protected model, a commitment, or a folder of both.")
@click.option("--class", "classes", multiple=True, metavar="FILE.py[:NAME]", help="Architectures to try on each file.")
@click.option("--input", "inputs", multiple=True, metavar="SPEC", help="To try on models that take no plain image.")
@click.option("--html", metavar="FILE", help="Also write a page that draws the families.")
@click.option("--workers", type=click.IntRange(1), metavar="N", help="Local processes. Default: one for each core.")
@click.option("--ray", metavar="ADDRESS", help="Run on this Ray cluster.")
@memory_option
@minutes_option
@device_option
@json_option
def scan(folder: str, as_json: bool, **options: Any) -> None:
    """Look for leads among the models in FOLDER: against protected models, or else against each other."""
    with quiet_models():
        done = nwaas.scan(folder, home=open_home(), **options)
    family = {name: number for number, members in enumerate(done.families, 1) for name in members}
    for hit in sorted(done.hits, key=lambda hit: family[hit.suspect]):
        if as_json:
            say_json({"type": "hit", **asdict(hit), "family": family[hit.suspect]})
        else:
            how = "its digest" if hit.by == "digest" else f"behaviour, {hit.score} against {hit.threshold}"
            say(
                f"Family {family[hit.suspect]}: {hit.suspect} matches {hit.matches} by {how}",
                f"  To test it: {hit.command}",
            )
    for file, reason in done.skipped.items():
        say_json({"type": "skipped", "file": file, "reason": reason}) if as_json else say(f"Skipped {file}: {reason}")
    say(
        f"Models: {done.models}. Pairs compared: {done.compared:,}. Hits: {len(done.hits)}. "
        f"Families: {len(done.families)}. Files skipped: {len(done.skipped)}. A hit is a lead, not a verdict.",
        err=as_json,
    )
