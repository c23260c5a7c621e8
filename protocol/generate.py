"""Write the schemas, and the vectors of the current format version if it has none."""

import json
import shutil
import tempfile
from dataclasses import asdict
from pathlib import Path

import msgspec
import safetensors.torch
import torch
from torch import nn

import nwaas
from nwaas.records.bundle import Bundle, Statement
from nwaas.records.commitment import Commitment
from nwaas.records.transcript import Audit

HERE = Path(__file__).parent
VECTORS = HERE / "vectors" / "format-1"
NETWORKS = """from torch import nn


def image():
    return nn.Sequential(nn.Conv2d(1, 24, 3, padding=1), nn.ReLU(), nn.Conv2d(24, 1, 3, padding=1), nn.Sigmoid())


def generator():
    return nn.Sequential(nn.Linear(40, 48), nn.ReLU(), nn.Linear(48, 36), nn.Sigmoid(), nn.Unflatten(1, (1, 6, 6)))
"""
CASES = {
    "image": ("image", {}),
    "generator": ("generator", {"input": "latent:36+label:4"}),
    "paper": ("generator", {"input": "latent:40", "recipe": nwaas.PaperRecipe(width=3, minutes=0.1)}),
}


def schemas() -> dict[str, object]:
    shapes = {"bundle": Bundle, "commitment": Statement[Commitment], "audit": Statement[Audit]}
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {f"{name}.json": dialect | msgspec.json.schema(shape) for name, shape in shapes.items()}


def _write_case(
    folder: Path, factory: str, options: dict[str, object], owner: nwaas.Home, verifier: nwaas.Home
) -> None:
    namespace: dict[str, object] = {}
    exec(NETWORKS, namespace)
    module: nn.Module = namespace[factory]()
    folder.mkdir()
    safetensors.torch.save_file(module.state_dict(), folder / "model.safetensors")
    model = f"{folder / 'model.safetensors'}@{VECTORS / 'networks.py'}:{factory}"
    committed = nwaas.commit(model, text="ACME", out=folder / "commitment.json", home=owner, **options)
    nwaas.disclose(committed.path, to=VECTORS / "verifier.pub", out=folder / "opening", home=owner)
    for weight in module.state_dict().values():
        weight += 0.3 * weight.abs().mean() * torch.randn_like(weight)
    with tempfile.TemporaryDirectory() as scratch:
        done = nwaas.audit(module, commitment=committed.path, model=model, out=scratch, home=verifier)
        shutil.copy(done.transcript, folder / "transcript.zip")
    (folder / "findings.json").write_text(json.dumps(asdict(done.findings), indent=1) + "\n")


def main() -> None:
    for name, schema in schemas().items():
        (HERE / "schemas" / name).write_text(json.dumps(schema, indent=1) + "\n")
    if VECTORS.exists():
        return
    torch.manual_seed(0)
    verifier = nwaas.Home(VECTORS / "verifier-home", passphrase="vector")
    nwaas.keygen("Vector verifier", out=VECTORS / "verifier.pub", home=verifier)
    (VECTORS / "networks.py").write_text(NETWORKS)
    with tempfile.TemporaryDirectory() as scratch:
        owner = nwaas.Home(scratch)
        nwaas.keygen("Vector owner", out=VECTORS / "owner.pub", home=owner)
        for name, (factory, options) in CASES.items():
            _write_case(VECTORS / name, factory, options, owner, verifier)


if __name__ == "__main__":
    main()
