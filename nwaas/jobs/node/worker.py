"""One uploaded suspect's audit, as a process of its own: `python -m nwaas.jobs.node.worker FOLDER`."""

import os
import sys
import tempfile
import threading
from pathlib import Path

import msgspec

from nwaas.confinement import confine
from nwaas.errors import NwaasError
from nwaas.jobs.node.queue import REPORT, RESULT, SUSPECT, TRANSCRIPT, Terms
from nwaas.records import files
from nwaas.records.home import Home


def _end_with_the_server() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _audit(folder: Path, terms: Terms) -> dict[str, object]:
    from nwaas.jobs import report, wording
    from nwaas.jobs.audit import Auditor
    from nwaas.jobs.verify import verify
    from nwaas.locator import Locator

    (suspect,), home = (folder / SUSPECT).iterdir(), Home(terms.home, terms.passphrase)
    auditor = Auditor(
        terms.commitment,
        opening=terms.opening,
        model=terms.model,
        bases=terms.bases,
        tsa=terms.tsa,
        device=terms.device,
        home=home,
    )
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        # As a `Locator`, the file's name is never read as a class, a LoRA or a Hub name.
        done = auditor.audit(Locator(suspect), scratch)
        done.transcript.replace(folder / TRANSCRIPT)
    keys = {"owner": done.commitment.signer.key.fingerprint, "verifier": done.audit.signer.key.fingerprint}
    checked = verify(folder / TRANSCRIPT, owner=keys["owner"], verifier=keys["verifier"])
    files.create(folder / REPORT, report.page(checked, folder / TRANSCRIPT), replace=True)
    return {"state": "done", **wording.summary(done)}


def main() -> None:
    folder, terms = Path(sys.argv[1]), msgspec.json.decode(sys.stdin.buffer.readline(), type=Terms)
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    confine(terms.gigabytes)
    # Inference comes first.
    os.nice(10)
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = str(max((os.cpu_count() or 1) // 2, 1))
    try:
        result = _audit(folder, terms)
    except NwaasError as error:
        result = {"state": "failed", "error": str(error).replace(f"{folder / SUSPECT}{os.sep}", "")}
    files.create(folder / RESULT, msgspec.json.encode(result))


if __name__ == "__main__":
    main()
