"""How several values, or a file, become one hash."""

import hashlib
import os
from pathlib import Path

from nwaas.description import ModelFile


def tagged_hash(tag: str, *fields: bytes) -> bytes:
    """SHA-256 of a domain tag and the fields, each behind its length, so that no two lists collide."""
    digest = hashlib.sha256()
    for field in (f"nwaas/1/{tag}".encode(), *fields):
        digest.update(len(field).to_bytes(8, "big"))
        digest.update(field)
    return digest.digest()


def describe_file(path: Path) -> ModelFile:
    """A file's name, size and SHA-256. Its folder is nobody else's business."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        return ModelFile(os.fsencode(path.name).decode(errors="replace"), file.tell(), digest)
