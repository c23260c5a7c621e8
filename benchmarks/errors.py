"""Count false accusations among independently trained models. The held-out counts are the ones that nwaas states."""

import click

from benchmarks import lineages, zoo
from benchmarks.case import committed, in_parallel, print_table, tally, workers_option
from benchmarks.stated import Pair, state
from benchmarks.zoo import Entry
from nwaas.evidence.error_rates import family_of

JOBS = {
    "rgb": "upscalers, denoisers, deblurrers and dehazers",
    "rgb+mask": "inpainters",
    "rgb+style": "style transfer networks",
    "rgb+embedding": "denoisers with an embedding",
    "latent": "GANs",
    "latent+label": "conditional GANs",
}


def audit_all(family: str, owner: Entry, suspects: list[Entry]) -> list[tuple[str, Entry, Pair]]:
    def pair(suspect: Entry) -> Pair:
        lines = (f"{family}/{owner.lineage}", f"{family}/{suspect.lineage}")
        return Pair((owner.name, suspect.name), lines, owner.lineage != suspect.lineage, case.audit(suspect.spec))

    with committed(owner.spec, input=owner.input) as case:
        return [(family, suspect, pair(suspect)) for suspect in suspects]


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
    rows = []
    for name in families:
        pairs = [(suspect.relation == lineages.RERUN, pair) for family, suspect, pair in audits if family == name]
        unrelated = [pair.done for _, pair in pairs if pair.innocent]
        closest = max((done.findings.challenge for done in unrelated), key=lambda found: found.score / found.threshold)
        kin = [
            " ".join(f"{p.done.verdict} {p.done.score:.2f}" for rerun, p in pairs if rerun == wanted and not p.innocent)
            for wanted in (False, True)
        ]
        rows.append((name, tally(unrelated), f"{closest.score:.2f} against {closest.threshold:.2f}", *kin))
    print_table((split, "unrelated pairs", "closest score", "a fine-tune", "same seed and same data"), rows)
    for spec, jobs in JOBS.items():
        family = [(each.relation == lineages.RERUN, pair) for _, each, pair in audits if family_of(each.input) == spec]
        counted = [pair for rerun, pair in family if pair.innocent or not rerun]
        state(split, spec, jobs, counted)


if __name__ == "__main__":
    main()
