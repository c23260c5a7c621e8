"""Count false accusations among independently trained models. The held-out counts are the ones that nwaas states."""

import json
from collections import Counter
from pathlib import Path

import click

import nwaas.evidence
from benchmarks import lineages, zoo
from benchmarks.case import committed, in_parallel, print_table, workers_option
from benchmarks.zoo import Entry
from nwaas.evidence.error_rates import family_of

STATED = Path(nwaas.evidence.__file__).with_name("error_rates.json")
JOBS = {
    "rgb": "upscalers, denoisers, deblurrers and dehazers",
    "rgb+mask": "inpainters",
    "rgb+style": "style transfer networks",
    "rgb+embedding": "denoisers with an embedding",
    "latent": "GANs",
    "latent+label": "conditional GANs",
}


def audit_all(family: str, owner: Entry, suspects: list[Entry]) -> list[tuple[str, Entry, Entry, nwaas.Audited]]:
    with committed(owner.spec, input=owner.input) as case:
        return [(family, owner, suspect, case.audit(suspect.spec)) for suspect in suspects]


def _counts(pairs: list[tuple[str, Entry, Entry, nwaas.Audited]]) -> dict[str, int]:
    counts = {}
    for prefix, chosen in (("", pairs), ("accused_", [pair for pair in pairs if pair[3].verdict.accuses])):
        models = {(family, entry) for family, *entries, _ in chosen for entry in entries}
        found = {"pairs": chosen, "models": models, "lineages": {(family, entry.lineage) for family, entry in models}}
        counts |= {prefix + name: len(items) for name, items in found.items()}
    return counts


@click.command(help=__doc__)
@click.option("--split", type=click.Choice(lineages.SPLITS), default="held-out")
@workers_option
def main(split: str, workers: int) -> None:
    families = zoo.families(lineages.index(split))
    tasks = [
        (name, owner, suspects + zoo.relatives(owner, entries))
        for name, entries in families.items()
        for owner, suspects in zoo.strangers(entries).items()
        if suspects
    ]
    audits = [audit for result in in_parallel(audit_all, tasks, workers) for audit in result]
    unrelated = [audit for audit in audits if audit[1].lineage != audit[2].lineage]
    rows = []
    for name in families:
        found = [done.findings.challenge for family, _, _, done in unrelated if family == name]
        verdicts = ", ".join(f"{count} {verdict}" for verdict, count in Counter(j.verdict for j in found).items())
        closest = max(found, key=lambda judgement: judgement.score / judgement.threshold)
        related = [
            (b.relation == lineages.RERUN, done) for f, a, b, done in audits if f == name and a.lineage == b.lineage
        ]
        kin = [
            " ".join(f"{d.verdict} {d.score:.2f}" for rerun, d in related if rerun == wanted)
            for wanted in (False, True)
        ]
        rows.append((name, verdicts, f"{closest.score:.2f} against {closest.threshold:.2f}", *kin))
    print_table((split, "unrelated pairs", "closest score", "a fine-tune", "same seed and same data"), rows)
    stated = {
        spec: {"jobs": jobs, **_counts([p for p in unrelated if family_of(p[1].input) == spec])}
        for spec, jobs in JOBS.items()
    }
    click.echo(json.dumps(stated))
    if split == "held-out":
        STATED.write_text(json.dumps(stated, indent=1) + "\n")


if __name__ == "__main__":
    main()
