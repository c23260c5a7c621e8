"""A verified transcript as one page that a judge can read, with an annex for an expert."""

import shlex
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from nwaas import pages
from nwaas.evidence import error_rates
from nwaas.hashing import describe_file
from nwaas.jobs import wording
from nwaas.jobs.verify import Verified, verify
from nwaas.locator import PathArgument
from nwaas.pages.chart import chart
from nwaas.pictures.comparison import both_marks
from nwaas.records import files


def report_path(transcript: PathArgument) -> Path:
    path = Path(transcript)
    return path.with_name(path.name.removesuffix(".zip").removesuffix(".transcript") + ".report.html")


def _commands(done: Verified, name: str) -> list[str]:
    owner, verifier = (record.signer.key.fingerprint for record in (done.commitment, done.audit))
    roots = ["--tsa-root", "ROOT.pem"] * bool(done.committed_at.authority or done.audited_at.authority)
    models = ["--model", "MODEL", *["--suspect", "SUSPECT"] * (done.audit.suspect.source == "weights")]
    models += [
        word for each in done.audit.references if not each.rounded for word in (f"--{each.role}", each.role.upper())
    ]
    commands = (
        ["verify", f"./{name}", "--owner", owner, "--verifier", verifier, *roots],
        ["replay", f"./{name}", *models],
    )
    return [shlex.join(["nwaas", *command]) for command in commands]


def page(done: Verified, transcript: Path) -> bytes:
    judgement, file = done.findings.challenge, describe_file(transcript)
    family, standing = (done.commitment.input, bool(judgement.without_bases)), error_rates.standing(judgement)
    counts = error_rates.measured(*family)
    histograms = {"Innocent pairs": counts["innocents"], "True relatives": counts["relatives"]} if counts else {}
    return pages.render(
        "report",
        done=done,
        transcript=file,
        finding=wording.FINDINGS[done.verdict],
        measurements=wording.measurements(done),
        dates=wording.dates(done),
        limits=wording.limits(done),
        explanation=wording.explain(done),
        error_rate=error_rates.error_rate(*family),
        chart=None if standing is None else chart(standing, histograms),
        marks=both_marks(done.kit.mark, done.extracted),
        commands=_commands(done, file.name),
        version=version("nwaas"),
    )


def report(
    transcript: PathArgument,
    *,
    out: PathArgument | None = None,
    owner: PathArgument | None = None,
    verifier: PathArgument | Sequence[PathArgument] | None = None,
    suspect: PathArgument | None = None,
    tsa_roots: Sequence[PathArgument] = (),
) -> Verified:
    """Verify, and only then write the page: by default `NAME.report.html`, beside the transcript."""
    path = report_path(transcript) if out is None else Path(out)
    done = verify(transcript, owner=owner, verifier=verifier, suspect=suspect, tsa_roots=tsa_roots)
    files.check_writable(path)
    files.create(path, page(done, Path(transcript)))
    return done
