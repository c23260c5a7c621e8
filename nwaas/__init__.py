"""Prove where an image model came from. The jobs of the command line, as functions: see `docs/python.md`."""

from importlib import import_module
from typing import TYPE_CHECKING

from nwaas.errors import InputError, InvalidRecordError, NwaasError

if TYPE_CHECKING:
    from nwaas.endpoints.connection import Access
    from nwaas.evidence.verdict import Verdict
    from nwaas.jobs.audit import Audited, Auditor, audit
    from nwaas.jobs.commit import Committed, commit
    from nwaas.jobs.digest import Digests, digest
    from nwaas.jobs.disclose import disclose, export_key
    from nwaas.jobs.identity import Identity, keygen
    from nwaas.jobs.recipes.paper import PaperRecipe
    from nwaas.jobs.replay import Replayed, replay
    from nwaas.jobs.report import report
    from nwaas.jobs.scanning.scan import Scanned, scan
    from nwaas.jobs.stamp import stamp
    from nwaas.jobs.verify import Concurrence, Verified, verify
    from nwaas.records.home import Home

# Each name is imported when it is first used, so that `verify` and `--help` never pay for torch.
_NAMES = {
    "endpoints.connection": ("Access",),
    "evidence.verdict": ("Verdict",),
    "jobs.audit": ("Audited", "Auditor", "audit"),
    "jobs.commit": ("Committed", "commit"),
    "jobs.digest": ("Digests", "digest"),
    "jobs.disclose": ("disclose", "export_key"),
    "jobs.identity": ("Identity", "keygen"),
    "jobs.recipes.paper": ("PaperRecipe",),
    "jobs.replay": ("Replayed", "replay"),
    "jobs.report": ("report",),
    "jobs.scanning.scan": ("Scanned", "scan"),
    "jobs.stamp": ("stamp",),
    "jobs.verify": ("Concurrence", "Verified", "verify"),
    "records.home": ("Home",),
}
__all__ = [
    "Access",
    "Audited",
    "Auditor",
    "Committed",
    "Concurrence",
    "Digests",
    "Home",
    "Identity",
    "InputError",
    "InvalidRecordError",
    "NwaasError",
    "PaperRecipe",
    "Replayed",
    "Scanned",
    "Verdict",
    "Verified",
    "audit",
    "commit",
    "digest",
    "disclose",
    "export_key",
    "keygen",
    "replay",
    "report",
    "scan",
    "stamp",
    "verify",
]


def __getattr__(name: str) -> object:
    for module, names in _NAMES.items():
        if name in names:
            return getattr(import_module(f"nwaas.{module}"), name)
    raise AttributeError(f"module 'nwaas' has no attribute {name!r}")
