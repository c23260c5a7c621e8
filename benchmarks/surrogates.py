"""The paper's attack: train another network on a model's answers. Can the student be told from an innocent model?

Each statistic gets the lowest bar that accuses no innocent model here, which flatters it: a shipped threshold would
need a margin for the innocents that aren't here.
"""

import math
import secrets
from collections.abc import Callable
from dataclasses import dataclass

import click
import numpy as np
import torch
from torch import nn

from benchmarks import lineages, networks, training, zoo
from benchmarks.case import in_parallel, print_table, workers_option
from nwaas.evidence.exact import WHITE, Array, centred
from nwaas.evidence.kinds import parse_kind
from nwaas.evidence.leaves import SIDE
from nwaas.evidence.verdict import Judgement, judge
from nwaas.jobs.subject import Loading, Subject

KIND = parse_kind("rgb")
MANY = 256
LESSONS = ((300, False), (1500, False), (5000, False), (5000, True))
"""Steps, and whether the thief flips the teacher's answers along with the questions."""


@dataclass(frozen=True)
class Setting:
    teacher: str
    job: str
    student: Callable[[], nn.Module]
    scale: int


SETTINGS = (Setting("sr/s0", "x2", networks.stack2, 2), Setting("dn/s0", "denoise", networks.stack1, 1))


def _questions(setting: Setting, album: list[torch.Tensor], count: int, side: int) -> torch.Tensor:
    return lineages.DEGRADATIONS[setting.job](training.crops(album, count, side * setting.scale, True)).clamp(0, 1)


def _distilled(setting: Setting, teacher: nn.Module, steps: int, flips: bool) -> nn.Module:
    student, album = setting.student(), training.photos("a")

    def pairs() -> tuple[tuple[torch.Tensor], torch.Tensor]:
        question = _questions(setting, album, 8, 24)
        with torch.no_grad():
            pair = [question, teacher(question)]
        turns, mirror = int(torch.randint(4, ())), [3] * int(torch.randint(2, ()))
        question, answer = (each.rot90(turns, (2, 3)).flip(mirror) for each in pair) if flips else pair
        return (question,), answer

    training.train(student, pairs, steps, 2e-3)
    return student


def _symmetric_score(teacher: Array, suspect: Array, references: list[Array]) -> float:
    """The cosine of the two mean answers, once the best blend of independent models is taken out of both."""
    first, second, *others = (centred(KIND.window(None, a).mean(1)).ravel() for a in (teacher, suspect, *references))
    basis, pair = np.stack(others, 1), np.stack([first, second], 1)
    left = pair - basis @ np.linalg.solve(basis.T @ basis, basis.T @ pair)
    return float(left[:, 0] @ left[:, 1] / np.prod(np.linalg.norm(left, axis=0)))


def examine(setting: Setting) -> list[tuple[str, bool, float, Judgement, list[float]]]:
    """For each suspect: its name, whether it is a student, its fidelity, today's judgement, and the three tries."""
    torch.manual_seed(0)
    owner = zoo.named(setting.teacher)
    family, teacher = zoo.families()[setting.teacher.partition("/")[0]], owner.module()
    own = zoo.families(lineages.index("calibration"))[setting.job]
    innocents = {e.name: e.module() for e in family + own if e.relation == "original" and e != owner}
    students = {entry.name: entry.module() for entry in family if "distil" in entry.name}
    for steps, flips in LESSONS:
        students[f"{steps} steps{', flipped' * flips}"] = _distilled(setting, teacher, steps, flips)

    seed, count = secrets.token_bytes(32), KIND.counts((3, SIDE * setting.scale, SIDE * setting.scale))[0]
    scenes, photos = KIND.draw(seed, MANY), (_questions(setting, training.photos("b"), 64, SIDE) * 255).round().numpy()
    subjects = {
        name: Subject.fit(KIND, Loading("cpu")(m), name) for name, m in ({"": teacher} | innocents | students).items()
    }
    on_photos = {name: subject.ask(photos, seed, "") for name, subject in subjects.items()}
    taught = subjects.pop("").ask(scenes, seed, "")
    rows = []
    for name, subject in subjects.items():
        answers = subject.ask(scenes, seed, "")
        error = np.mean(np.square((on_photos[name].astype(float) - on_photos[""]) / WHITE))
        references = [on_photos[other] for other in innocents if other != name]
        tries = [
            judge(KIND, photos, on_photos[""], on_photos[name]).score,
            judge(KIND, scenes, taught, answers).score,
            _symmetric_score(on_photos[""], on_photos[name], references),
        ]
        shipped = judge(KIND, scenes[:count], taught[:count], answers[:count])
        rows.append((name, name in students, -10 * math.log10(error), shipped, tries))
    return rows


@click.command(help=__doc__)
@workers_option
def main(workers: int) -> None:
    lineages.index("calibration")
    results = in_parallel(examine, [(setting,) for setting in SETTINGS], workers)
    innocents = [row for rows in results for row in rows if not row[1]]
    bars = np.max([row[4] for row in innocents], 0)
    table = [
        (
            setting.teacher,
            name,
            f"{fidelity:.1f}",
            f"{shipped.verdict} {shipped.score:.2f}",
            *(f"{value:.2f}{' caught' * bool(value > bar)}" for value, bar in zip(tries, bars, strict=True)),
        )
        for setting, rows in zip(SETTINGS, results, strict=True)
        for name, student, fidelity, shipped, tries in sorted(rows, key=lambda row: row[2])
        if student
    ]
    accused, closest = sum(row[3].verdict.accuses for row in innocents), max(row[2] for row in innocents)
    table.append(
        (
            "both",
            f"highest of {len(innocents)} innocents",
            f"{closest:.1f}",
            f"{accused} accused",
            *(f"{bar:.2f}" for bar in bars),
        )
    )
    head = ("teacher", "student", "dB from the teacher", "nwaas", "photo probes", f"{MANY} probes", "symmetric part")
    print_table(head, table)


if __name__ == "__main__":
    main()
