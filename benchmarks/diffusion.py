"""Run the product over small latent denoisers and the real weights at hand, and print each target and its measure."""

import itertools
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import click
import peft
import torch
from diffusers import DDPMScheduler, EulerDiscreteScheduler, StableDiffusionPipeline, UNet2DConditionModel, UNet2DModel
from torch.nn import functional as F

import nwaas
from benchmarks import denoisers, lineages, pipelines, single_file, training
from benchmarks.case import committed, each_in_parallel, print_table, print_targets, tally, workers_option
from benchmarks.stated import Pair, state

Results = dict[str, list[Pair]]
OTHER_VAE, DDPM = "stabilityai/sd-vae-ft-ema", "google/ddpm-cifar10-32"
STRANGERS, SIBLINGS, ALIKE = "independent models", "siblings", "siblings trained on two halves of one photo"
OWN, FORMS, FINE_TUNES = "the owner's model", "fp16, LoRA, VAE, scheduler, single file", "fine-tunes, no base declared"
FURTHER, MERGES = "a fine-tune trained on, base declared", "even merges, base declared"


def _pair(owner: Path, suspect: Path, innocent: bool, done: nwaas.Audited) -> Pair:
    return Pair((owner.name, suspect.name), (owner.name.split(".")[0], suspect.name.split(".")[0]), innocent, done)


def _forms(owner: Path, folder: Path, split: str) -> Iterator[str | Path]:
    unet = UNet2DConditionModel.from_pretrained(owner / "unet")
    yield pipelines.save(folder / "other-vae", unet, OTHER_VAE)
    EulerDiscreteScheduler().save_pretrained(shutil.copytree(owner, folder / "euler", symlinks=True) / "scheduler")
    yield folder / "euler"
    yield single_file.write(owner, folder / "single.safetensors")
    lora = denoisers.adapted(unet, denoisers.album(denoisers.SUBJECTS[split][-1]))
    layers = peft.get_peft_model_state_dict(lora)
    StableDiffusionPipeline.save_lora_weights(
        folder, {k.removeprefix("base_model.model."): v for k, v in layers.items()}
    )
    yield f"{owner}+{folder / 'pytorch_lora_weights.safetensors'}"
    yield pipelines.save(folder / "merged", lora.merge_and_unload(), denoisers.VAE)
    yield pipelines.save(folder / "half", unet.half(), denoisers.VAE)


def from_scratch(owner: Path, strangers: list[Path], split: str) -> Results:
    with committed(owner) as case, tempfile.TemporaryDirectory() as folder:
        forms = _forms(owner, Path(folder), split) if owner.name in denoisers.PARENTS else ()
        groups = {STRANGERS: strangers, OWN: [owner], FORMS: forms, FINE_TUNES: owner.parent.glob(f"{owner.name}.*-?")}
        return {
            name: [_pair(owner, Path(each), name == STRANGERS, case.audit(each)) for each in suspects]
            for name, suspects in groups.items()
        }


def from_a_base(base: Path, method: str, number: int) -> Results:
    def named(*numbers: object) -> list[Path]:
        return [path for n in numbers if (path := base.with_name(f"{base.name}.{method}-{n}")).exists()]

    (owner,) = named(number)
    groups = {
        ALIKE: named(1) if number == 0 else [],
        SIBLINGS: [base, *named(*range(max(number + 1, 2), 6))],
        f"{OWN}, base declared": [owner],
        FURTHER: named(f"{number}-tuned"),
        MERGES: named(f"{number}-merged"),
    }
    with committed(owner, bases=[base]) as case:
        return {
            name: [_pair(owner, each, name in (ALIKE, SIBLINGS), case.audit(each)) for each in suspects]
            for name, suspects in groups.items()
        }


def real_ddpm() -> Results:
    """Against itself in fp16, a short fine-tune, and its own architecture with other weights."""
    unet, album, schedule = UNet2DModel.from_pretrained(DDPM), training.photos("a"), DDPMScheduler()

    def pairs() -> tuple[tuple[torch.Tensor, ...], torch.Tensor]:
        noise, times = torch.randn(2, 3, 32, 32), torch.randint(1000, (2,))
        return (schedule.add_noise(2 * training.crops(album, 2, 32, True) - 1, noise, times), times), noise

    with committed(DDPM) as case:
        audits = {"itself": case.audit(DDPM), "fp16": case.audit(unet.half())}
        training.train(unet.float(), pairs, 25, 2e-5, lambda answer, wanted: F.mse_loss(answer.sample, wanted))
        audits |= {"a fine-tune": case.audit(unet), "random weights": case.audit(UNet2DModel.from_config(unet.config))}
    return {f"{DDPM}: {name}": [_pair(Path(DDPM), Path(name), False, done)] for name, done in audits.items()}


def real_vaes() -> Results:
    with committed(denoisers.VAE, steps=0) as case:
        return {OTHER_VAE: [_pair(Path(denoisers.VAE), Path(OTHER_VAE), False, case.audit(OTHER_VAE))]}


def paper_recipe(owner: Path, stranger: Path, minutes: float) -> Results:
    """Stable Diffusion's VAE would take most of the time, so both get one small one."""
    with tempfile.TemporaryDirectory() as folder:
        vae = pipelines.small_vae()
        pair = [
            pipelines.save(Path(folder, p.name), UNet2DConditionModel.from_pretrained(p / "unet"), vae)
            for p in (owner, stranger)
        ]
        with committed(pair[0], recipe=nwaas.PaperRecipe(width=25, minutes=minutes)) as case:
            audits = zip(("own", "stranger"), map(case.audit, pair), strict=True)
            return {
                f"the paper's recipe, {case.seconds:.0f} s: {name}": [_pair(*pair, False, done)]
                for name, done in audits
            }


def _span(values: list[float]) -> str:
    return " to ".join(dict.fromkeys(f"{value:.2f}" for value in (min(values), max(values)))) if values else ""


def _targets(found: dict[str, list[nwaas.Audited]]) -> Iterator[tuple[str, str, str, bool]]:
    for audits, name in ((found[STRANGERS], STRANGERS), (found[SIBLINGS] + found[ALIKE], "siblings, base declared")):
        accused = sum(done.verdict.accuses for done in audits)
        yield name, "never accused", f"{accused} of {len(audits)}", not accused
    own = found[OWN] + found[f"{OWN}, base declared"]
    yield OWN, "copy, NCC 0.99", tally(own), all(done.verdict == "copy" and done.ncc >= 0.99 for done in own)
    for name in (FORMS, FINE_TUNES, FURTHER, MERGES, OTHER_VAE):
        if found[name]:
            yield name, "related or copy", tally(found[name]), all(done.verdict.accuses for done in found[name])


@click.command(help=__doc__)
@click.option("--split", type=click.Choice(lineages.SPLITS), default="held-out")
@click.option("--real/--no-real", default=True, help="Also the real weights, and the paper's recipe.")
@workers_option
def main(split: str, real: bool, workers: int) -> None:
    runs = [denoisers.folder(split) / name for name in denoisers.RUNS]
    tasks = [(from_scratch, (owner, runs[number + 1 :], split)) for number, owner in enumerate(runs)]
    parents = [run for run in runs if run.name in denoisers.PARENTS]
    tasks += [(from_a_base, each) for each in itertools.product(parents, ("tuned", "lora"), (0, 2, 4))]
    tasks += [(real_ddpm, ()), (real_vaes, ()), (paper_recipe, (*runs[:2], 2))] * real
    pairs = defaultdict(list)
    for result in each_in_parallel(tasks, workers):
        for name, found in result.items():
            pairs[name] += found
    audits, rows = defaultdict(list, {name: [pair.done for pair in found] for name, found in pairs.items()}), []
    for name, found in audits.items():
        left = [each for done in found if (each := done.findings.challenge.without_bases) and not each.is_base]
        figures = (
            [d.score for d in found],
            [each.score for each in left],
            [each.threshold for each in left],
            [d.ncc for d in found],
        )
        rows.append((name, tally(found), *map(_span, figures)))
    print_table((split, "verdicts", "score", "with the base taken out", "against", "NCC"), rows)
    state(split, "noise", "latent denoisers", pairs[STRANGERS] + pairs[FINE_TUNES] + pairs[FORMS])
    with_bases = [pair for name in (SIBLINGS, ALIKE, f"{OWN}, base declared", FURTHER, MERGES) for pair in pairs[name]]
    state(split, "noise with bases", "fine-tunes and LoRAs of latent denoisers", with_bases)
    print_targets(list(_targets(audits)))


if __name__ == "__main__":
    main()
