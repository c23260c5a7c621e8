"""Fine-tune small models from one parent, and audit them against each other with that parent as the base."""

import copy
import itertools
from collections import defaultdict

import click
import torch
from torch import nn

import nwaas
from benchmarks import disguises, lineages, stand_ins, training, zoo
from benchmarks.case import committed, in_parallel, print_table, tally, workers_option
from benchmarks.stated import Pair, state
from nwaas.evidence.error_rates import family_of

FAMILIES = ("x2", "denoise", "deblur-lopsided", "dehaze", "patch-gan")
SAME_JOB, NEW_JOB = "siblings, each on other photos", "siblings that also learn one new job"
COPIES, FURTHER = "the owner's fine-tune in fp16", "the owner's fine-tune, trained on"


def _tuned(model: nn.Module, family: str, photo: int, steps: int, noise: float = 0) -> nn.Module:
    if family in stand_ins.FAMILIES:
        stand_ins.FAMILIES[family][2](
            twin := copy.deepcopy(model).train(), "ab"[photo % 2], True, steps / lineages.STEPS
        )
        return twin.eval()
    album = training.photos("b")[photo : photo + 1]

    def pairs() -> tuple[tuple[torch.Tensor, ...], torch.Tensor]:
        clean = training.crops(album, 8, 48 if family == "x2" else 24, flips=True)
        return (disguises.with_noise(lineages.DEGRADATIONS[family](clean), noise),), clean

    return disguises.fine_tuned(model, pairs, steps, 4e-4)


def audit_family(family: str, parent: zoo.Entry, steps: int) -> list[tuple[str, str, Pair]]:
    base, found = parent.module(), []
    for group, noise in ((SAME_JOB, 0), (NEW_JOB, 12))[: 1 if family in stand_ins.FAMILIES else 2]:
        owner, *others = (
            _tuned(base, family, photo, steps, noise) for photo in range(2 if family in stand_ins.FAMILIES else 3)
        )
        suspects = [(group, each) for each in others] + [(group, base), (COPIES, copy.deepcopy(owner).half())]
        suspects.append((FURTHER, _tuned(owner, family, 1, steps // 8, noise)))
        with committed(owner, input=parent.input, bases=[base], steps=0) as case:
            for number, (name, suspect) in enumerate(suspects):
                models = (
                    f"{parent.name} {steps} {group}",
                    parent.name if suspect is base else f"{parent.name} {steps} {group} {number}",
                )
                found.append(
                    (
                        family_of(parent.input),
                        name,
                        Pair(models, (parent.name,) * 2, name == group, case.audit(suspect)),
                    )
                )
    return found


def _span(audits: list[nwaas.Audited]) -> str:
    left = [each for done in audits if (each := done.findings.challenge.without_bases) and not each.is_base]
    return f"{min(e.score for e in left):.2f} to {max(e.score for e in left):.2f}" if left else ""


@click.command(help=__doc__)
@click.option("--split", type=click.Choice(lineages.SPLITS), default="held-out")
@workers_option
def main(split: str, workers: int) -> None:
    families = zoo.families(lineages.index(split))
    # Each family's first lineage, in both splits, set the bar for siblings. So errors are counted on its second.
    parents = [(name, next(each for each in families[name] if each.lineage == "1")) for name in FAMILIES]
    tasks = [(*parent, steps) for parent, steps in itertools.product(parents, (40, 240))]
    groups = defaultdict(list)
    for kind, name, pair in itertools.chain.from_iterable(in_parallel(audit_family, tasks, workers)):
        groups[kind, name].append(pair)
    audits = {group: [pair.done for pair in pairs] for group, pairs in groups.items()}
    rows = [(*group, tally(found), _span(found)) for group, found in audits.items()]
    print_table((split, "suspects", "verdicts", "score with the base taken out"), rows)
    for kind, jobs in (
        ("rgb", "fine-tuned upscalers, denoisers, deblurrers and dehazers"),
        ("latent", "fine-tuned GANs"),
    ):
        state(
            split, f"{kind} with bases", jobs, [p for (each, _), pairs in groups.items() if each == kind for p in pairs]
        )


if __name__ == "__main__":
    main()
