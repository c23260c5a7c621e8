"""safetensors files."""

from pathlib import Path

import safetensors.torch

from nwaas.errors import InputError
from nwaas.models.formats.contents import Weights, appended
from nwaas.models.layout import Layout, is_safetensors

recognises = is_safetensors


def read(path: Path) -> Weights:
    layout, size = Layout.read(path), path.stat().st_size
    try:
        if layout.end == size:
            tensors = safetensors.torch.load_file(path)
        else:  # The library refuses a file with bytes after its end, and one added byte must not defeat an audit.
            with path.open("rb") as file:
                tensors = safetensors.torch.load(file.read(layout.end))
    except (safetensors.SafetensorError, ValueError, LookupError, TypeError, RuntimeError) as error:
        raise InputError(f"{path} is a damaged safetensors file: {error}.") from error
    return Weights((path,), tensors, appended(size - layout.end), (layout,))
