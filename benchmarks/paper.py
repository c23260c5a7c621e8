"""The paper's rows 1 to 15, with our recipe and the paper's side by side, and the innocent models that each accuses."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np
import skimage.data
from PIL import Image

import nwaas
from benchmarks import brute_force, lineages, zoo
from benchmarks.case import Case, committed, in_parallel, machine, print_table, print_targets, workers_option
from benchmarks.zoo import Entry
from nwaas.evidence.findings import PAPER_NCCD

MARKS = {
    "binary": lambda: Image.fromarray(skimage.data.horse()),
    "photo": lambda: Image.fromarray(skimage.data.astronaut()),
    "pink": lambda: Image.new("RGB", (64, 64), "pink"),
}
AOD = "real/aod_mayanksingal"
TIMED = (AOD, "sr/s0", "gan/s0")


@dataclass(frozen=True)
class Experiment:
    row: str
    owner: str
    encoder: str
    decoder: str = "ceilnet"
    mark: str = "text"


EXPERIMENTS = [
    *(
        Experiment(str(2 * n + m + 1), AOD, encoder, decoder)
        for n, encoder in enumerate(("unet", "resnet", "cgan"))
        for m, decoder in enumerate(("ceilnet", "eeenet"))
    ),
    Experiment("7", "style-0", "cgan"),
    Experiment("8", "inpaint-0", "cgan"),
    Experiment("9", "dn/s0", "cgan"),
    Experiment("9", "guided-denoise-0", "cgan"),
    Experiment("10", "real/team04_rlfn", "cgan"),
    *(Experiment(str(n), "gan/s0", "mlp", mark=mark) for n, mark in enumerate(("text", *MARKS), 11)),
    Experiment("15", "cgan/s0", "mlp"),
]


@dataclass(frozen=True)
class Result:
    seconds: float
    size: str
    ncc: float
    cosine: float
    relatives: list[nwaas.Audited]
    innocents: list[nwaas.Audited]
    wrong_keys: list[float]


def _families() -> dict[str, list[Entry]]:
    return zoo.families() | zoo.families(lineages.index("held-out"))


def _cast(name: str) -> tuple[Entry, list[Entry], list[Entry]]:
    family, owner = next((found, entry) for found in _families().values() for entry in found if entry.name == name)
    kin = [entry for entry in zoo.relatives(owner, family) if entry.expected or entry.name.endswith("tuned")]
    return owner, kin, [e for e in family if e.lineage != owner.lineage]


def _plain_cosine(case: Case) -> float:
    """The paper's probable NCC, with no mean taken out."""
    kit = case.auditor.kit
    decoded, mark = kit.decode(case.auditor.model.ask(kit.triggers(kit.key), kit.key, "")).ravel(), kit.mark.ravel()
    return float(decoded @ mark / np.linalg.norm(decoded) / np.linalg.norm(mark))


def run(experiment: Experiment, recipe: nwaas.PaperRecipe | None, keys: int) -> Result:
    owner, relatives, innocents = _cast(experiment.owner)
    with tempfile.TemporaryDirectory() as folder:
        mark = Path(folder, "mark.png") if experiment.mark in MARKS else None
        if mark:
            MARKS[experiment.mark]().save(mark)
        with committed(owner.spec, input=owner.input, mark=mark, recipe=recipe) as case:
            audits = ([case.audit(entry.spec) for entry in entries] for entries in (relatives, innocents))
            size, own = "x".join(map(str, case.auditor.kit.mark.shape[1:])), case.audit(owner.spec).ncc
            return Result(
                case.seconds, size, own, _plain_cosine(case), *audits, [case.wrong_key() for _ in range(keys)]
            )


def _cells(result: Result) -> list[str]:
    by_mark = sum(
        d.findings.mark.passes_original_test or d.findings.mark.passes_surrogate_test for d in result.innocents
    )
    return [
        f"{result.ncc:.3f}",
        f"{min(done.nccd for done in result.relatives):.2f}" if result.relatives else "",
        f"{by_mark}/{len(result.innocents)}",
        f"{max(result.wrong_keys):.2f}",
    ]


def time_to_mark(minutes: float) -> list[tuple[str, ...]]:
    """Whole commits, one after the other, with every core."""
    rows = []
    for name in TIMED:
        owner, times = _cast(name)[0], []
        for recipe in (None, None, nwaas.PaperRecipe(minutes=minutes)):
            with committed(owner.spec, input=owner.input, recipe=recipe) as case:
                times.append(case.seconds)
        _, ours, theirs = times  # The first run pays for the imports.
        bound = "" if case.committed.test.ncc >= 0.99 else "over "
        rows.append((name, f"{ours:.2f}", f"{bound}{theirs:.0f}", f"{bound}{theirs / ours:.0f}"))
    return rows


@click.command(help=__doc__)
@click.option("--width", default=25, help="Of the paper's networks in the table, in percent.")
@click.option("--minutes", default=5.0, help="When to stop a row of the paper's recipe.")
@click.option("--keys", default=1000, help="Wrong keys on each row. A small generator gets 1,000 times as many.")
@workers_option
def main(width: int, minutes: float, keys: int, workers: int) -> None:
    small = _cast("patch-gan-0")[0]
    timing = time_to_mark(minutes)
    print_table((machine(), "our recipe, s", "the paper's at full width, s", "ratio"), timing)

    distinct = {(each.owner, each.mark): each for each in EXPERIMENTS}
    tasks = [(each, None, keys) for each in distinct.values()]
    tasks += [(each, nwaas.PaperRecipe(each.encoder, each.decoder, width, minutes), keys) for each in EXPERIMENTS]
    results = in_parallel(run, tasks, workers)
    ours, theirs = dict(zip(distinct, results, strict=False)), results[len(distinct) :]
    rows = []
    for each, paper in zip(EXPERIMENTS, theirs, strict=True):
        own = ours[each.owner, each.mark]
        model = each.owner if "/" in each.owner else f"{each.owner} (stand-in)"
        accused = sum(done.verdict.accuses for done in own.innocents + paper.innocents)
        setting = f"{each.encoder}, {each.decoder}, {paper.size}, {paper.seconds:.0f} s"
        rows.append((each.row, model, each.mark, *_cells(own), setting, f"{paper.cosine:.3f}", *_cells(paper), accused))
    measures = ("NCC", "relatives' lowest NCCD", "innocents passing the paper's tests", "best wrong key")
    paper_head = (f"paper's: G, D at {width}% width, mark, time", "plain cosine")
    head = ("row", "model", "mark", f"ours: {measures[0]}", *measures[1:], *paper_head, *measures, "innocents accused")
    print_table(head, rows)

    wrong = np.concatenate(
        in_parallel(brute_force.on_a_small_generator, [(small, keys * 1000 // workers)] * workers, workers)
    )
    generators = [done for (owner, _), result in ours.items() if "gan/" in owner for done in result.relatives]
    innocents = [done for result in results for done in result.innocents]
    best = max(max(result.wrong_keys) for result in ours.values())
    accused, lowest = sum(done.verdict.accuses for done in innocents), min(result.ncc for result in ours.values())
    caught, faintest = sum(done.verdict.accuses for done in generators), min(done.nccd for done in generators)
    slowest = min(int(row[-1].removeprefix("over ")) for row in timing)
    targets = [
        ("Unrelated pairs", "never accused", f"{accused} of {len(innocents)}", not accused),
        ("The owner's model", "NCC 0.99", f"at least {lowest:.4f}", lowest >= 0.99),
        (
            "Expected relatives of generators",
            "related, NCCD over 0.5",
            f"{caught} of {len(generators)}; NCCD at least {faintest:.2f}",
            caught == len(generators) and faintest > PAPER_NCCD,
        ),
        (
            "Wrong keys",
            "none passes",
            f"best of {len(wrong):,}: {wrong.max():.3f}; best of {keys:,} a row: {best:.3f}",
            bool(max(wrong.max(), best) <= PAPER_NCCD),
        ),
        ("Time to a mark", "50 times less", f"at least {slowest} times", slowest >= 50),
    ]
    print_targets(targets)


if __name__ == "__main__":
    main()
