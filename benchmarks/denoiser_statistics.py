"""Which residual best tells a denoiser's fine-tunes from independent runs? Compare three on the calibration split."""

import itertools
import math

import click
import numpy as np
import torch

from benchmarks import denoisers
from benchmarks.case import print_table
from nwaas.evidence.exact import Array
from nwaas.evidence.kinds import parse_kind
from nwaas.jobs.subject import Loading, Subject
from nwaas.models.network import Network

IMAGE, NOISE = parse_kind("rgb"), parse_kind("noise:4")
POINTS, DIRECTIONS = np.random.default_rng(0).normal(size=(2, 8, 1, 4, 16, 16)).astype(np.float32)


def _answers(network: Network, batch: Array) -> Array:
    text = torch.randn(1, 8, 32, generator=torch.Generator().manual_seed(0)).expand(len(batch), -1, -1)
    return network.call(torch.from_numpy(batch), torch.full((len(batch),), 500), text).numpy()


def flips(network: Network) -> list[Array]:
    views = IMAGE.gather(_answers(network, IMAGE.spread(POINTS.repeat(8, 1), 1)), len(POINTS), 1)
    return [np.tensordot(rows, views - views.mean(0), (1, 1)) for rows in IMAGE.parts.values()]


def sixth_difference(network: Network) -> list[Array]:
    line = [_answers(network, (POINTS + (step - 3) / 2 * DIRECTIONS)[:, 0]) for step in range(7)]
    return [sum((-1) ** step * math.comb(6, step) * answers for step, answers in enumerate(line))]


def curl(network: Network) -> list[Array]:
    probes = NOISE.draw(b"", 16)
    return [NOISE.window(probes, Subject.fit(NOISE, network, "").ask(probes, b"", "").astype(float))]


def _weakest(first: list[Array], second: list[Array]) -> float:
    return min(np.vdot(a, b) / np.linalg.norm(a) / np.linalg.norm(b) for a, b in zip(first, second, strict=True))


@click.command(help=__doc__)
def main() -> None:
    folder, rows = denoisers.folder("calibration"), []
    tuned = [path.name for path in folder.glob("*.tuned-[0-3]")]
    networks = {name: Loading("cpu")(folder / name / "unet") for name in (*denoisers.RUNS, *tuned)}
    for statistic in (flips, sixth_difference, curl):
        found = {name: statistic(network) for name, network in networks.items()}
        scores = {pair: _weakest(*map(found.get, pair)) for pair in itertools.combinations(denoisers.RUNS, 2)}
        one_seed, lowest = (
            scores.pop(("small-1", "small-2")),
            min(_weakest(found[n], found[n.split(".")[0]]) for n in tuned),
        )
        figures = (max(scores.values()), one_seed, lowest, lowest - max(one_seed, *scores.values()))
        rows.append((statistic.__name__.replace("_", " "), *(f"{figure:.2f}" for figure in figures)))
    print_table(("residual", "independent, at most", "from one seed", "fine-tunes, at least", "gap"), rows)


if __name__ == "__main__":
    main()
