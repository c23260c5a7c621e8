"""Scan the zoo, locally and on Ray, and time scans of 100 and of 1,000 small models."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import click
from safetensors.torch import save_file

import nwaas
from benchmarks import networks, zoo
from benchmarks.case import print_targets
from benchmarks.cluster import losing_a_worker
from benchmarks.timing import NWAAS, run

Row = tuple[str, str, str, bool]


def scan_the_zoo(home: nwaas.Home, **options: object) -> nwaas.Scanned:
    inputs, classes = ["latent:100", "latent:100+label:10"], [str(zoo.ZOO.with_name("architectures.py"))]
    return nwaas.scan(zoo.ZOO.parent, classes=classes, inputs=inputs, home=home, **options)


def on_the_zoo(done: nwaas.Scanned) -> Iterator[Row]:
    lineage = {str(e.path): (name, e.lineage) for name, entries in zoo.families().items() for e in entries}
    family = {member: number for number, members in enumerate(done.families) for member in members}
    false = sum(len({lineage[member] for member in members}) > 1 for members in done.families)
    yield (
        "The zoo",
        "no false family",
        f"{false} of {len(done.families)}; {done.compared} pairs, {len(done.skipped)} files skipped",
        not false,
    )
    kin = [
        (p, e) for entries in zoo.families().values() for p in entries for e in zoo.relatives(p, entries) if e.expected
    ]
    missed = [child.name for parent, child in kin if family.get(str(child.path), -1) != family.get(str(parent.path))]
    yield (
        "Its expected relatives",
        "with their parents",
        f"{len(kin) - len(missed)} of {len(kin)} {' '.join(missed)}",
        not missed,
    )


def _timed(folder: Path, count: int) -> tuple[float, float]:
    (folder / "models").mkdir(parents=True)
    for number in range(count):
        save_file(networks.shallow2().state_dict(), folder / "models" / f"{number}.safetensors")
    first, second = (
        run(folder, *NWAAS, "scan", "models", "--class", f"{networks.__file__}:shallow2") for _ in range(2)
    )
    if "Files skipped: 0." not in first.output or first.output != second.output:
        raise click.ClickException(first.output)
    return first.seconds, second.seconds


@click.command(help=__doc__)
def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        local = scan_the_zoo(nwaas.Home(folder / "local"))
        # The same seed, and none of the prints.
        shutil.copytree(folder / "local", folder / "ray")
        with closing(sqlite3.connect(next((folder / "ray").glob("*.sqlite")), isolation_level=None)) as cache:
            cache.execute("DELETE FROM kept WHERE name != 'seed'")
        with losing_a_worker() as (address, killed):
            on_ray = scan_the_zoo(nwaas.Home(folder / "ray"), ray=address)
        (few, _), (many, again) = (_timed(folder / str(count), count) for count in (100, 1000))
    same = killed.is_set() and on_ray == local
    print_targets(
        [
            *on_the_zoo(local),
            ("1,000 models against 100", "11 times the time", f"{many / few:.1f} ({many:.0f} s)", many <= 11 * few),
            ("A second run", "20 times faster", f"{many / again:.0f}", many >= 20 * again),
            ("Two Ray workers, one killed", "the local result", "the same" if same else "differs", same),
        ]
    )


if __name__ == "__main__":
    main()
