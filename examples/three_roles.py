"""An owner, a verifier and a court, through the Python API. Run it in an empty folder."""

import copy

import torch
from torch import nn

import nwaas


def network() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(3, 32, 3, padding=1), nn.InstanceNorm2d(32), nn.ReLU()),
        *(nn.Conv2d(32, 32, 3, padding=1), nn.ReLU()),
        *(nn.Conv2d(32, 3, 3, padding=1), nn.Sigmoid()),
    )


model, stranger = network(), network()
stolen = copy.deepcopy(model).to(torch.float16)

owner, verifier = nwaas.Home("owner-home"), nwaas.Home("verifier-home")
nwaas.keygen("ACME", out="owner.pub", home=owner)
nwaas.keygen("Test lab", out="verifier.pub", home=verifier)

commitment = nwaas.commit(model, text="ACME 2027", home=owner)
nwaas.disclose(commitment.path, to="verifier.pub", out="acme.opening", home=owner)

auditor = nwaas.Auditor(commitment.path, opening="acme.opening", model=model, home=verifier)
for name, suspect in (("stolen", stolen), ("stranger", stranger)):
    audit = auditor.audit(suspect)
    checked = nwaas.verify(audit.transcript, owner="owner.pub", verifier="verifier.pub")
    print(f"{name}: {checked.verdict}, score {checked.score:.2f}, valid: {checked.valid}")
