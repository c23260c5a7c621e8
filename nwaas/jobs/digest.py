"""A weights file's two digests, as a commitment or a transcript would record them."""

from dataclasses import dataclass
from pathlib import Path

from nwaas.description import ModelFile
from nwaas.errors import InputError
from nwaas.hashing import both_digests
from nwaas.locator import PathArgument
from nwaas.models.layout import Layout, is_safetensors


@dataclass(frozen=True)
class Digests:
    tensors: str
    files: tuple[ModelFile, ...]


def digest(weights: PathArgument) -> Digests:
    """Needs no class, and for a safetensors file no torch."""
    path = Path(weights)
    try:
        if path.is_file():
            with path.open("rb") as file:
                if is_safetensors(file.read(9)):
                    return Digests(*both_digests([path], Layout.read(path).tensor_hashes()))
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from error
    from nwaas.models.formats import read_model_file

    contents = read_model_file(path)
    return Digests(*both_digests(contents.paths, contents.hashes()))
