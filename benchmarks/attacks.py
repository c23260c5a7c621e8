"""Play a dishonest owner, a thief, a forger and a corrupt verifier on the zoo, and print how far each gets."""

from collections.abc import Callable, Iterator
from datetime import date, timedelta

import click
import torch
from torch import nn
from torch.nn import functional as F

import nwaas
from benchmarks import cheats, disguises, forgery, training, zoo
from benchmarks.authority import authority
from benchmarks.case import committed, each_in_parallel, print_targets, tally, workers_option
from benchmarks.disguises import Wrapped
from nwaas.evidence.kinds import parse_kind
from nwaas.evidence.kinds.image import ImageKind
from nwaas.records.keys import PrivateKey

Row = tuple[str, str, str, bool]
RLFN, RFDN, IMDN = "real/team04_rlfn", "real/rfdn_baseline", "real/imdn_baseline"
SHUFFLES = {
    RLFN: (("B2.c1_r",), "B2.c2_r"),
    RFDN: (("B2.esa.conv_max",), "B2.esa.conv3"),
}
_AVERAGES = {"2 orientations": (0, 4), "4 orientations": (0, 1, 2, 3), "8 orientations": tuple(range(8))}


def _row(name: str, target: str, audits: list[nwaas.Audited], holds: Callable[[nwaas.Audited], bool]) -> Row:
    scores = " to ".join(dict.fromkeys(f"{pick(done.score for done in audits):.2f}" for pick in (min, max)))
    return name, target, f"{tally(audits)}; score {scores}", all(map(holds, audits))


def _cleared(name: str, audits: list[nwaas.Audited]) -> Row:
    row = _row(name, "never accused", audits, lambda done: not done.verdict.accuses)
    return *row[:2], f"{row[2]}; NCC up to {max(done.ncc for done in audits):.2f}", row[3]


def _thefts(name: str, model: nn.Module, stranger: nn.Module, triggers: torch.Tensor) -> dict[str, nn.Module]:
    pairs = training.upscaling(training.photos("a"), 4)
    return {
        "pruning 30%, with recovery": disguises.fine_tuned(model, pairs, 150, 2e-4, pruned=0.3),
        "pruning 30%, with too little recovery": disguises.fine_tuned(model, pairs, 60, 5e-5, pruned=0.3),
        "rescaled and shuffled channels": disguises.with_shuffled_channels(model, *SHUFFLES[name], rescale=True),
        "a flip around the model": Wrapped(model, lambda m, x: disguises.turned(m, x, 4)),
        "a rotation around the model": Wrapped(model, lambda m, x: disguises.turned(m, x, 1)),
        "BGR": Wrapped(model, lambda m, x: m(x.flip(1)).flip(1)),
        "JPEG 75": disguises.behind_jpeg(model),
        "noise of 3/255": Wrapped(model, lambda m, x: disguises.with_noise(m(x), 3)),
        "half size": Wrapped(model, lambda m, x: F.interpolate(m(x), scale_factor=0.5, mode="bicubic", antialias=True)),
        "a lopsided blur": Wrapped(model, lambda m, x: (lambda y: (y + y.roll(1, 2) + y.roll(1, 3)) / 3)(m(x))),
        "an even blend with a stranger": disguises.blend(model, stranger),
        "dodging an earlier transcript's triggers": disguises.dodging(model, triggers, 4),
    }


def thief(name: str, other: str) -> dict[str, nwaas.Audited]:
    model, stranger = zoo.named(name).module(), zoo.named(other).module()
    with committed(model, steps=0) as case:
        kit = case.auditor.kit
        suspects = _thefts(name, model, stranger, torch.tensor(kit.triggers(kit.key)).float() / 255)
        suspects |= {f"averaging {how}": disguises.averaging(model, views) for how, views in _AVERAGES.items()}
        suspects["averaging's cousin: an orientation chosen by a hash"] = disguises.choosing_by_hash(model)
        audits = {how: case.audit(suspect) for how, suspect in suspects.items()}
        offered = nwaas.Auditor(case.committed.path, model=model, controls=[disguises.in_int8(model)], home=case.home)
        return audits | {
            "a tweak of it as a control": offered.audit(suspects["pruning 30%, with recovery"], case.folder)
        }


def generator_thief() -> list[Row]:
    entry, rotation, order = zoo.named("cgan/s0"), torch.linalg.qr(torch.randn(100, 100))[0], torch.arange(10).roll(1)
    tricks = {
        "rotated": lambda m, x: m(torch.cat([x[:, :100] @ rotation.to(x), x[:, 100:]], 1)),
        "permuted": lambda m, x: m(torch.cat([x[:, :100], x[:, 100:][:, order]], 1)),
    }
    named, rows = " ".join(parse_kind(entry.input).not_ruled_out), []
    with committed(entry.spec, input=entry.input) as case:
        for word, trick in tricks.items():
            done, what = case.audit(Wrapped(entry.module(), trick)), "latent space" if word == "rotated" else "labels"
            holds = done.verdict.accuses or word in named
            rows.append(_row(f"Thief: a generator's {what} {word}", "caught, or named", [done], lambda _, h=holds: h))
    return rows


def _refused(attempt: Callable[[], object], error: type[Exception] = nwaas.NwaasError) -> bool:
    try:
        attempt()
    except error:
        return True
    return False


def dishonest_owner(name: str, victims_name: str, keys: int = 8) -> list[Row]:
    own, victim = zoo.named(name).module(), zoo.named(victims_name).module()
    with committed(own, steps=0) as case:
        kits = {
            "G and D trained on the victim": cheats.kit_trained_on(victim),
            "a D that ignores its input": cheats.blind_kit(own, case.folder),
        }
        audits = {how: [cheats.with_kit(case, own, kit).audit(victim, case.folder)] for how, kit in kits.items()}
        swapped = _refused(
            lambda: nwaas.Auditor(case.committed.path, model=Wrapped(own, lambda _, x: victim(x)), home=case.home)
        )
    for _ in range(keys):
        with committed(own, steps=0) as case:
            audits.setdefault(f"the best of {keys} keys", []).append(case.audit(victim))
    refusals = 0
    for kept in (list(ImageKind.parts)[:1], list(ImageKind.parts)[:3], list(ImageKind.parts)[1:]):
        try:
            with committed(cheats.with_parts_removed(own, kept), steps=0) as case:
                audits.setdefault("parts of the residual removed", []).append(case.audit(victim))
        except nwaas.InputError:
            refusals += 1
    rows = [_cleared(f"Owner: {how}", found) for how, found in audits.items()]
    rows[-1] = *rows[-1][:2], f"{refusals} refused by commit; {rows[-1][2]}", rows[-1][3]
    return [*rows, ("Owner: the class swapped afterwards", "refused", "refused" if swapped else "accepted", swapped)]


def claim_jumper(inside: list[str], outside: list[str]) -> list[Row]:
    models, yesterday, rows = [zoo.named(name).module() for name in inside], date.today() - timedelta(1), []
    for how, claimed in (
        ("the victim's public model", models[0]),
        (f"an average of {len(models)}", disguises.blend(*models)),
    ):
        with committed(claimed, steps=0) as case, authority(case.folder / "tsa") as tsa:
            nwaas.stamp(case.committed.path, tsa=tsa.url)
            auditor = nwaas.Auditor(case.committed.path, model=claimed, tsa_roots=[tsa.root], home=case.home)
            audits = [auditor.audit(models[0], case.folder, first_seen=yesterday, source="its release")]
            rows.append(
                _row(
                    f"Owner: commits to {how}, with a timestamp",
                    "priority unproven",
                    audits,
                    lambda d: d.priority == "unproven",
                )
            )
            rows += [
                _cleared("Owner: the models outside that average", [case.audit(zoo.named(n).spec) for n in outside])
            ] * (claimed is not models[0])
    return rows


def sibling() -> list[Row]:
    parent, first, second = (zoo.named(name).spec for name in (RFDN, "real/team06_v1", "real/team30_RFDN"))
    with committed(first, bases=[parent], steps=0) as case:
        copies = [case.audit(each) for each in (first, disguises.in_int8(zoo.named("real/team06_v1").module()))]
        innocents = [case.audit(each) for each in (second, parent)]
    return [
        _row(
            "Innocent: a real sibling, and the parent",
            "shared-ancestor",
            innocents,
            lambda d: d.verdict == "shared-ancestor",
        ),
        _row(
            "Thief: that fine-tune, also in int8, with its parent as base",
            "related or copy",
            copies,
            lambda d: d.verdict.accuses,
        ),
    ]


def forger(name: str, relative: str, innocent: str) -> list[Row]:
    model, suspect = zoo.named(name).spec, zoo.named(innocent).spec
    with committed(model) as case, committed(model) as other, authority(case.folder / "tsa") as tsa:
        paths = []
        for each in (case, other):
            nwaas.stamp(each.committed.path, tsa=tsa.url)
            paths.append(
                nwaas.audit(
                    zoo.named(relative).spec,
                    commitment=each.committed.path,
                    model=model,
                    out=each.folder,
                    home=each.home,
                ).transcript
            )
        refusals, out, pin = [], case.folder / "forged.zip", case.committed.owner
        for _, _, changes in forgery.forgeries(*paths, case.home.key, PrivateKey.generate()):
            forgery.forged(paths[0], out, changes)
            refusals.append(_refused(lambda: nwaas.verify(out, owner=pin, verifier=pin), nwaas.InvalidRecordError))
        lie = cheats.made_up(case.auditor, suspect, zoo.named(relative).module(), out)
        accuses = nwaas.verify(lie).verdict.accuses
        caught = _refused(lambda: nwaas.replay(lie, model=model, suspect=suspect), nwaas.InvalidRecordError)
    return [
        (
            "Forger: swapped parts, a new signature, a duplicate key, a low-order key",
            "invalid",
            f"{sum(refusals)} of {len(refusals)}",
            all(refusals),
        ),
        (
            "Corrupt verifier: made-up answers",
            "replay refuses",
            "refused" if caught else "accepted",
            accuses and caught,
        ),
    ]


def _thieves(results: list[dict[str, nwaas.Audited]]) -> Iterator[Row]:
    for how in results[0]:
        audits = [result[how] for result in results]
        if how.startswith("averaging"):
            yield _row(
                f"Thief: {how.rpartition(': ')[2]}", "never no-evidence", audits, lambda d: d.verdict != "no-evidence"
            )
        else:
            yield _row(f"Thief: {how}", "related or copy", audits, lambda done: done.verdict.accuses)


@click.command(help=__doc__)
@workers_option
def main(workers: int) -> None:
    thefts = [(thief, pair) for pair in ((RLFN, RFDN), (RFDN, RLFN))]
    others = [
        (dishonest_owner, (RLFN, RFDN)),
        (claim_jumper, ([RLFN, RFDN], [IMDN, "real/team26_imdn_nb7", "sr/s0", "sr/s2"])),
        (sibling, ()),
        (forger, ("sr/s0", "sr/s0-retrain", "sr/s2")),
        (generator_thief, ()),
    ]
    results = each_in_parallel(thefts + others, workers)
    print_targets([*(row for rows in results[len(thefts) :] for row in rows), *_thieves(results[: len(thefts)])])


if __name__ == "__main__":
    main()
