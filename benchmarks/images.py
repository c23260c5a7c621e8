"""Run the product over every image-to-image family in the zoo, and print each target beside what was measured."""

import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
import safetensors.torch
import skimage.data
import torch
from PIL import Image

import nwaas
from benchmarks import disguises, forgery, speed, training, zoo
from benchmarks.case import Case, committed, in_parallel, print_table, print_targets, tally, workers_option
from benchmarks.zoo import Entry
from nwaas.evidence.leaves import SIDE

LEGIBLE = 0.5
OWNERS = ("real/team04_rlfn", "real/dncnn_25", "real/aod_mayanksingal", "dn/s0", "sr/s0")
SHUFFLES = {"real/team04_rlfn": (("B2.c1_r",), "B2.c2_r"), "sr/s0": (("body.2", "body.3"), "body.4")}
Results = dict[str, list]
Row = tuple[str, str, str, bool]

OFFLINE_VERIFY = """
import sys
sys.addaudithook(lambda event, _: event.startswith("socket.") and sys.exit(f"{event} was called"))
import nwaas
nwaas.verify(sys.argv[1])
sys.exit("torch was imported" if "torch" in sys.modules else 0)
"""


def _normal_images(case: Case) -> float:
    count, channels = case.auditor.kit.encoder.correction.shape[:2]
    photos = training.crops(training.photos(random.choice("ab")), count, SIDE, flips=True)[:, :channels]
    return case.reading((photos * 255).round().numpy(), b"")


def one_key(owner: Entry, strangers: list[Entry], relatives: list[Entry]) -> Results:
    with committed(owner.spec, text="ACME 2027") as case:
        scale = case.auditor.kit.reads[-1] // SIDE
        return {
            "upscalers" if scale > 1 else "other strangers": [case.audit(entry.spec) for entry in strangers],
            "filters": [case.audit(module) for module in disguises.plain_filters(scale).values()],
            "relatives": [(entry, case.audit(entry.spec)) for entry in relatives],
            "wrong keys": [case.wrong_key() for _ in range(4)],
            "normal images": [_normal_images(case) for _ in range(4)],
        }


def _marks(folder: Path) -> list[dict[str, object]]:
    Image.fromarray(skimage.data.logo()).save(folder / "logo.png")
    Image.fromarray(skimage.data.astronaut()).save(folder / "photo.jpg")
    return [{"text": "ACME 2027"}, {"mark": folder / "logo.png"}, {"mark": folder / "photo.jpg"}]


def _same_model(owner: Entry, folder: Path) -> list[str]:
    module, suffix = owner.module(), owner.spec.removeprefix(str(owner.path))
    state = module.state_dict()
    torch.save({"params": state}, folder / "resaved.pth")
    safetensors.torch.save_file({name: tensor.half() for name, tensor in state.items()}, folder / "half.safetensors")
    onnx = disguises.to_onnx(module, folder / "model.onnx", torch.rand(1, 1 if owner.input == "grey" else 3, 64, 64))
    return [owner.spec, f"{folder}/resaved.pth{suffix}", f"{folder}/half.safetensors{suffix}", str(onnx)]


def _refused(path: Path) -> bool:
    try:
        nwaas.verify(path)
    except nwaas.InvalidRecordError:
        return True
    return False


def _forgeries(case: Case, transcript: Path) -> Iterator[bool]:
    members, out = forgery.members_of(transcript), case.folder / "forged.zip"
    for name, data in members.items():
        for _ in range(3):
            change = forgery.with_signed_byte_changed(name, data, random.random())
            yield _refused(forgery.forged(transcript, out, {name: change}))
    edited = forgery.signed_again(
        members[forgery.AUDIT], case.home.key, lambda audit: audit["findings"]["challenge"].update(verdict="related")
    )
    yield _refused(forgery.forged(transcript, out, {forgery.AUDIT: edited}))


def own_copies(owner: Entry, marks: int = 3) -> Results:
    results, module = defaultdict(list), owner.module()
    with tempfile.TemporaryDirectory() as folder:
        copies = _same_model(owner, Path(folder))
        for mark in _marks(Path(folder))[:marks]:
            with committed(owner.spec, **mark) as case:
                results["copies"] += [case.audit(copy) for copy in copies]
                if "text" not in mark:
                    continue
                results["altered"].append(case.audit(disguises.in_int8(module)))
                if owner.name in SHUFFLES:
                    results["altered"].append(
                        case.audit(disguises.with_shuffled_channels(module, *SHUFFLES[owner.name]))
                    )
                transcript = case.audit(owner.spec, keep=True).transcript
                results["forgeries"] += _forgeries(case, transcript)
                offline = subprocess.run([sys.executable, "-c", OFFLINE_VERIFY, transcript]).returncode == 0
                results["verify"].append((offline, transcript.stat().st_size))
    return results


def behind_jpeg(owner: Entry) -> Results:
    readings = []
    for options in ({"steps": 0}, {}):
        with committed(owner.spec, text="ACME 2027", **options) as case:
            readings.append(case.audit(disguises.behind_jpeg(owner.module())).ncc)
    return {f"jpeg {owner.name}": [readings]}


def _rows(found: Results) -> Iterator[Row]:
    innocents = found["upscalers"] + found["other strangers"] + found["filters"]
    accused = sum(done.verdict.accuses for done in innocents)
    closest = max(innocents, key=lambda done: done.score / done.findings.challenge.threshold)
    seen = f"closest score {closest.score:.2f} against {closest.findings.challenge.threshold:.2f}"
    yield "Unrelated pairs and plain filters", "never accused", f"{accused} of {len(innocents)}; {seen}", not accused

    refused = found["forgeries"]
    yield "Changed bytes; an edited verdict", "invalid", f"{sum(refused)} of {len(refused)}", all(refused)

    copies = found["copies"]
    count, lowest = sum(done.verdict == "copy" for done in copies), min(done.ncc for done in copies)
    seen = f"{count} of {len(copies)}; NCC at least {lowest:.4f}"
    yield "The model; re-saved, fp16, ONNX; 3 marks", "copy, NCC 0.99", seen, count == len(copies) and lowest >= 0.99

    kin = [done for entry, done in found["relatives"] if entry.expected] + found["altered"]
    count, lowest = sum(done.verdict.accuses for done in kin), min(done.ncc for done in kin)
    seen, met = f"{count} of {len(kin)}; NCC at least {lowest:.2f}", count == len(kin) and lowest >= LEGIBLE
    yield "Expected relatives; int8; shuffled channels", f"related or copy, NCC {LEGIBLE}", seen, met

    cleared, pairs = sum(done.verdict == "no-evidence" for done in found["upscalers"]), len(found["upscalers"])
    yield "Unrelated upscalers", "90% no-evidence", f"{cleared} of {pairs}", cleared >= 0.9 * pairs

    wrong, normal = found["wrong keys"], found["normal images"]
    seen = f"at most {max(wrong):.3f} and {max(normal):.3f}, in {len(wrong)} trials each"
    yield "Wrong keys; normal images", "NCC under 0.2", seen, max(wrong + normal) < 0.2

    means = {name: np.mean(found[f"jpeg {name}"], 0) for name in OWNERS}
    seen = "; ".join(f"{name} {before:.3f} to {after:.3f}" for name, (before, after) in means.items())
    yield "A copy behind JPEG 75", "NCC rises with training", seen, all(b < a for b, a in means.values())

    commit, *audits = speed.in_forward_passes().values()
    seen = f"{commit:.1f}; {audits[0]:.1f} for a copy, {audits[1]:.1f} for a stranger"
    yield "commit and audit on RLFN", "40 and 16 forward passes", seen, commit <= 40 and max(audits) <= 16

    offline, size = all(ok for ok, _ in found["verify"]), max(size for _, size in found["verify"])
    seen = f"{'neither' if offline else 'used one'}; {size / 1e6:.1f} MB"
    yield "verify", "no torch, no socket; under 20 MB", seen, offline and size < 20e6


def _relatives(found: Results) -> Iterator[tuple[str, ...]]:
    grouped = defaultdict(list)
    for entry, done in found["relatives"]:
        grouped[entry].append(done)
    for entry, audits in grouped.items():
        yield (
            entry.name,
            entry.relation,
            tally(audits),
            f"{min(d.score for d in audits):.2f}",
            f"{min(d.ncc for d in audits):.2f}",
        )


@click.command(help=__doc__)
@click.option("--rounds", default=5, help="Fresh keys and nonces for each pair.")
@workers_option
def main(rounds: int, workers: int) -> None:
    tasks = [
        (owner, suspects, zoo.relatives(owner, entries))
        for entries in zoo.families().values()
        for owner, suspects in zoo.strangers(entries).items()
        if owner.input in ("rgb", "grey")
    ]
    results = in_parallel(own_copies, [(zoo.named(name),) for name in OWNERS], workers)
    results += in_parallel(behind_jpeg, [(zoo.named(name),) for name in OWNERS] * rounds, workers)
    results += in_parallel(one_key, tasks * rounds, workers)
    found = defaultdict(list)
    for result in results:
        for name, values in result.items():
            found[name] += values
    print_table(("relative", "relation", "verdicts", "lowest score", "lowest NCC"), _relatives(found))
    print_targets(list(_rows(found)))


if __name__ == "__main__":
    main()
