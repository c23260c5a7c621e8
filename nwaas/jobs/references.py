"""The bases and controls of an audit: further models that answer the same challenge."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from nwaas.description import ModelIdentity
from nwaas.errors import InputError, NoAnswerError
from nwaas.evidence.exact import Array
from nwaas.jobs.discovery import Search
from nwaas.jobs.questioning import Questioning
from nwaas.jobs.subject import Loading, Model, Subject
from nwaas.models.network import Network
from nwaas.records.commitment import MOST_BASES
from nwaas.records.transcript import Reference

_LARGEST_KEPT = 1 << 29


@dataclass(frozen=True)
class Witness:
    """A large one is loaded anew for each suspect, so that only two models are ever in memory."""

    role: Literal["base", "control"]
    source: Model
    identity: ModelIdentity
    loading: Loading
    kept: Network | None

    @classmethod
    def called(cls, role: Literal["base", "control"], source: Model, loading: Loading) -> Self:
        network = loading(source)
        small = sum(file.size for file in network.identity.files) <= _LARGEST_KEPT
        return cls(role, source, network.identity, loading, network if small else None)

    def network(self, rounded: bool = False) -> Network:
        network = self.kept if self.kept and not rounded else self.loading(self.source)
        if network.identity != self.identity:
            raise InputError(f"The {self.role} {self.identity.label} has changed during the audit.")
        return network.rounded() if rounded else network


def bases(named: Sequence[Model], declared: Sequence[ModelIdentity], search: Search, loading: Loading) -> list[Witness]:
    """Those that are named, and any declared one that isn't among them. None can be left out."""
    found = {each.identity.tensors: each for each in (Witness.called("base", base, loading) for base in named)}
    for identity in declared:
        if identity.tensors not in found:
            witness = Witness.called("base", search.find(identity, "A base that the owner declared", "--base"), loading)
            if witness.identity.tensors != identity.tensors:
                raise InputError(f"{identity.label} is no longer the base that was declared. Name that with --base.")
            found[identity.tensors] = witness
    if len(found) > MOST_BASES:
        raise InputError(f"At most {MOST_BASES} bases can be taken out.")
    return list(found.values())


def role_of(number: int) -> str:
    return f"reference {number}"


def ask_all(
    witnesses: Sequence[Witness], owner: Subject, questioning: Questioning
) -> Iterator[tuple[Reference, Array]]:
    """Two fine-tunes in bfloat16 share their base's rounding errors, so the base so rounded is taken out as well."""
    coarse, convention = owner.runner.network.in_bfloat16, owner.runner.convention
    calls = [(each, False) for each in witnesses] + [
        (each, True) for each in witnesses if coarse and each.role == "base"
    ]

    def asked(number: int, witness: Witness, rounded: bool) -> tuple[Reference, Array]:
        try:
            subject = Subject.fit(owner.kind, witness.network(rounded), role_of(number), like=convention)
            subject = questioning.undisguised(owner, subject.matched_to(convention))
            answers = questioning.challenged(subject)
        except NoAnswerError as error:
            raise InputError(f"The {witness.role} {witness.identity.label} can't be run: {error}") from error
        precision: Literal["bfloat16"] | None = "bfloat16" if rounded else None
        return Reference(witness.role, witness.identity, subject.runner.convention, precision), answers

    return (asked(number, *call) for number, call in enumerate(calls))
