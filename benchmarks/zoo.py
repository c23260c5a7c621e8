"""Models of known lineage, from a `zoo.json` index."""

import itertools
import json
import os
from dataclasses import dataclass
from pathlib import Path

import spandrel
from torch import nn

from nwaas.models.formats import read_model_file
from nwaas.models.state import fill, plain_state
from nwaas.models.user_class import UserClass

ZOO = Path(os.environ.get("NWAAS_ZOO", Path(__file__).parents[2] / "shared" / "zoo")) / "zoo.json"


@dataclass(frozen=True)
class Entry:
    name: str
    path: Path
    classes: Path
    factory: str | None
    input: str
    lineage: str
    relation: str
    expected: bool

    @property
    def spec(self) -> str:
        """As it is named on the command line."""
        return f"{self.path}@{self.classes}:{self.factory}" if self.factory else str(self.path)

    def module(self) -> nn.Module:
        state = plain_state(read_model_file(self.path).tensors)
        if not self.factory:
            return spandrel.ModelLoader().load_from_state_dict(state).model.eval()
        module = UserClass.read(self.classes, self.factory).build()
        fill(module, state, self.factory)
        return module.eval()


def families(index: Path = ZOO) -> dict[str, list[Entry]]:
    beside = index.with_name("architectures.py")
    classes = beside if beside.exists() else Path(__file__).with_name("networks.py")

    def entry(model: dict[str, str], spec: str) -> Entry:
        name, path = model["file"].rpartition(".")[0], index.parent / model["file"]
        return Entry(
            name, path, classes, model["factory"], spec, model["lineage"], model["relation"], "expect" in model
        )

    listed = json.loads(index.read_text())
    return {name: [entry(model, family["input"]) for model in family["models"]] for name, family in listed.items()}


def named(name: str) -> Entry:
    return next(entry for entries in families().values() for entry in entries if entry.name == name)


def strangers(entries: list[Entry]) -> dict[Entry, list[Entry]]:
    """Every unrelated pair once, grouped by the model that plays the owner. Originals do, where there is one."""
    found = {entry: [] for entry in entries if entry.relation == "original"}
    for owner, suspect in itertools.combinations(sorted(entries, key=lambda entry: entry.relation != "original"), 2):
        if owner.lineage != suspect.lineage:
            found.setdefault(owner, []).append(suspect)
    return found


def relatives(owner: Entry, entries: list[Entry]) -> list[Entry]:
    kin = [entry for entry in entries if entry.lineage == owner.lineage and entry != owner]
    return kin if owner.relation == "original" else []
