"""Write the schemas, and the vectors of the current format version if it has none."""

import copy
import json
import runpy
import shutil
import tempfile
import time
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import safetensors.torch
import torch
from torch import nn

import nwaas
from benchmarks.authority import Authority, authority
from benchmarks.forgery import forgeries
from nwaas.records import archive
from nwaas.records.bundle import Bundle, Statement
from nwaas.records.commitment import Commitment
from nwaas.records.keys import PrivateKey
from nwaas.records.transcript import Audit

HERE = Path(__file__).parent
NETWORKS, VECTORS = HERE / "vectors" / "networks.py", HERE / "vectors" / "format-1"
CASES = {
    "image": ("image", {}),
    "generator": ("generator", {"input": "latent:36+label:4"}),
    "denoiser": ("Denoiser", {"input": "noise:1"}),
    "paper": ("generator", {"input": "latent:40", "recipe": nwaas.PaperRecipe(width=3, minutes=0.1)}),
}
WITH_A_BASE = ("image", "denoiser")


def schemas() -> dict[str, object]:
    shapes = {"bundle": Bundle, "commitment": Statement[Commitment], "audit": Statement[Audit]}
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.loads(json.dumps({f"{name}.json": dialect | msgspec.json.schema(s) for name, s in shapes.items()}))


def _write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, indent=1) + "\n")


def _nudged(module: nn.Module, strength: float) -> nn.Module:
    module = copy.deepcopy(module)
    for weight in module.state_dict().values():
        weight += strength * weight.abs().mean() * torch.randn_like(weight)
    return module


def _write_case(name: str, owner: nwaas.Home, verifier: nwaas.Home, tsa: Authority) -> None:
    (factory, options), folder = CASES[name], VECTORS / name
    folder.mkdir()

    def saved(module: nn.Module, role: str) -> str:
        safetensors.torch.save_file(module.state_dict(), folder / f"{role}.safetensors")
        return f"{folder / role}.safetensors@{NETWORKS}:{factory}"

    base = runpy.run_path(str(NETWORKS))[factory]()
    own = _nudged(base, 0.6)
    model, suspect = saved(own, "model"), saved(_nudged(own, 0.25), "suspect")
    bases = [saved(base, "base")] if name in WITH_A_BASE else []
    path = folder / "commitment.json"
    nwaas.commit(model, text="ACME", bases=bases, tsa=tsa.url, out=path, home=owner, **options)
    nwaas.disclose(path, to=VECTORS / "verifier.pub", out=folder / "opening", home=owner)
    time.sleep(3)  # So that the suspect is first seen after the timestamp.
    auditor = nwaas.Auditor(path, model=model, bases=bases, tsa=tsa.url, tsa_roots=[tsa.root], home=verifier)
    done = auditor.audit(suspect, owner.path, first_seen=datetime.now(UTC), source="Made for this vector")
    shutil.copy(done.transcript, folder / "transcript.zip")
    _write_json(folder / "findings.json", asdict(done.findings))


def _write_forgeries(verifier: nwaas.Home) -> None:
    (VECTORS / "bad").mkdir()
    failures, transcripts = {}, (VECTORS / name / "transcript.zip" for name in ("generator", "paper"))
    for name, failure, members in forgeries(*transcripts, verifier.key, PrivateKey.generate()):
        (VECTORS / "bad" / f"{name}.zip").write_bytes(archive.pack(members))
        failures[name] = failure
    _write_json(VECTORS / "bad" / "failures.json", failures)


def main() -> None:
    for name, schema in schemas().items():
        _write_json(HERE / "schemas" / name, schema)
    if VECTORS.exists():
        return
    torch.manual_seed(0)
    verifier = nwaas.Home(VECTORS / "verifier-home", passphrase="vector")
    nwaas.keygen("Vector verifier", out=VECTORS / "verifier.pub", home=verifier)
    with tempfile.TemporaryDirectory() as scratch, authority(Path(scratch, "tsa"), "Vector") as tsa:
        owner = nwaas.Home(Path(scratch, "owner"))
        nwaas.keygen("Vector owner", out=VECTORS / "owner.pub", home=owner)
        shutil.copy(tsa.root, VECTORS / "root.pem")
        for name in CASES:
            _write_case(name, owner, verifier, tsa)
    _write_forgeries(verifier)


if __name__ == "__main__":
    main()
