"""The cast of the demo: an owner's upscaler, a fine-tuned copy of it, and an innocent look-alike."""

from pathlib import Path

from nwaas.evidence.leaves import dead_leaves
from nwaas.models import toy
from nwaas.records import files


def train_cast(folder: Path) -> tuple[str, str, str]:
    """The three models, as they would be named on the command line."""
    photos, other_photos = dead_leaves(b"demo", "owner", 1024, 3), dead_leaves(b"demo", "thief", 256, 3)
    owner = toy.trained(photos, seed=1, steps=400, rate=2e-3)
    weights = {
        "owner": owner,
        "fine-tuned-copy": toy.trained(other_photos, seed=2, steps=100, rate=5e-4, start=owner),
        "innocent": toy.trained(photos, seed=3, steps=400, rate=2e-3),
    }
    files.create(folder / "upscaler.py", Path(toy.__file__).read_bytes())
    for name, data in weights.items():
        files.create(folder / f"{name}.safetensors", data)
    first, second, third = (f"{folder / name}.safetensors@{folder / 'upscaler.py'}:Upscaler" for name in weights)
    return first, second, third
