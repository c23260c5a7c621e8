"""safetensors in shards, named by an index file."""

from pathlib import Path

import msgspec

from nwaas.errors import InputError
from nwaas.models.formats import safetensors
from nwaas.models.formats.contents import Weights


class _Index(msgspec.Struct):
    weight_map: dict[str, str]


def recognises(start: bytes) -> bool:
    return start.lstrip().startswith(b"{")


def read(path: Path) -> Weights:
    try:
        index = msgspec.json.decode(path.read_bytes(), type=_Index).weight_map
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise InputError(f"{path} is JSON, but no index of safetensors shards. Name the weights file.") from error
    shards = []
    for name in sorted(set(index.values())):
        if Path(name).name != name or name in ("", "..") or "\0" in name:
            raise InputError(f"{path} names a shard outside its own folder: {name!r}.")
        shards.append(safetensors.read(path.with_name(name)))
    tensors = {name: tensor for shard in shards for name, tensor in shard.tensors.items()}
    if missing := index.keys() - tensors.keys():
        raise InputError(f"{path} lists the tensor {min(missing)!r}, which no shard holds.")
    if len(tensors) < sum(len(shard.tensors) for shard in shards):
        raise InputError(f"Two shards of {path} hold a tensor of the same name.")
    notes = tuple(note for shard in shards for note in shard.notes)
    return Weights(
        tuple(shard.paths[0] for shard in shards), tensors, notes, tuple(shard.layouts[0] for shard in shards)
    )
