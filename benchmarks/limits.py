"""Chart where detection of an upscaler ends as pruning, fine-tuning and compression grow, beside the quality lost."""

from pathlib import Path

import click
import torch
from matplotlib import rc_context
from matplotlib.figure import Figure
from torch import nn
from torch.nn import functional as F

from benchmarks import disguises, training, zoo
from benchmarks.case import committed, in_parallel, print_table, workers_option

CHART = Path(__file__).parents[1] / "docs" / "limits.svg"
PRUNING, TUNING, JPEG = "Weights pruned, with recovery (%)", "Steps of fine-tuning", "JPEG quality"
LEVELS = {PRUNING: (10, 20, 30, 40, 50, 70), TUNING: (10, 30, 100, 300, 1000, 3000), JPEG: (90, 75, 50, 25, 10, 5)}
COLOURS = {"copy": "#1a7f37", "related": "#1a7f37", "inconclusive": "#bf8700", "no-evidence": "#cf222e"}


def _altered(model: nn.Module, how: str, level: int) -> nn.Module:
    pairs = training.upscaling(training.photos("a"), 4, count=2)
    if how == JPEG:
        return disguises.behind_jpeg(model, level)
    if how == TUNING:
        return disguises.fine_tuned(model, pairs, level, 1e-3)
    return disguises.fine_tuned(model, pairs, 300, 2e-4, pruned=level / 100)


def _quality(model: nn.Module) -> float:
    """PSNR on photos that the thief didn't train on."""
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(0)
        (small,), sharp = training.upscaling(training.photos("b"), 4, count=48)()
        return float(-10 * F.mse_loss(model(small).clamp(0, 1), sharp).log10())


def series(how: str) -> list[tuple[str, float, float, float]]:
    """For each level: the verdict, the score, the threshold, and the dB lost."""
    model, points = zoo.named("real/team04_rlfn").module(), []
    with committed(model, steps=0) as case:
        for suspect in (_altered(model, how, level) for level in LEVELS[how]):
            found = case.audit(suspect).findings.challenge
            points.append((found.verdict, found.score, found.threshold, _quality(model) - _quality(suspect)))
    return points


@click.command(help=__doc__)
@workers_option
def main(workers: int) -> None:
    figure, rows = Figure((9, 4.6), layout="constrained", facecolor="white"), []
    columns = figure.subplots(2, 3, sharex="col", sharey="row", height_ratios=(3, 2)).T
    for how, points, (upper, lower) in zip(
        LEVELS, in_parallel(series, [(how,) for how in LEVELS], workers), columns, strict=True
    ):
        labels, (verdicts, scores, thresholds, losses) = list(map(str, LEVELS[how])), zip(*points, strict=True)
        upper.plot(labels, scores, color="grey")
        upper.plot(labels, thresholds, "k--", linewidth=1, label="threshold")
        upper.scatter(labels, scores, color=[COLOURS[verdict] for verdict in verdicts], zorder=3)
        lower.bar(labels, losses, color="grey")
        lower.set_xlabel(how)
        rows.append((how, *(f"{n}: {v} {s:.2f}, {d:.2f} dB" for n, (v, s, _, d) in zip(labels, points, strict=True))))
    for name, verdict in (("caught", "related"), ("inconclusive", "inconclusive"), ("missed", "no-evidence")):
        columns[0][0].scatter([], [], color=COLOURS[verdict], label=name)
    columns[0][0].set(ylabel="Score", ylim=(-0.05, 1.05))
    columns[0][0].legend(frameon=False)
    columns[0][1].set_ylabel("Quality lost (dB)")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "nwaas"}):
        figure.savefig(CHART, metadata={"Date": None, "Creator": None})
    print_table(("RLFN", *[""] * 6), rows)


if __name__ == "__main__":
    main()
