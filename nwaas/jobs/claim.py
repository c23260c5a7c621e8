"""An owner's claim, ready to be tested: the commitment, checked against its opening and its model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

from nwaas.errors import InputError, NoAnswerError
from nwaas.evidence.challenge import same_function
from nwaas.jobs import discovery
from nwaas.jobs.discovery import Search
from nwaas.jobs.recipes import open_kit
from nwaas.jobs.subject import Loading, Model, Subject, locate
from nwaas.locator import PathArgument, is_url
from nwaas.models.loading import check_code
from nwaas.records.bundle import Signed
from nwaas.records.commitment import Commitment, read_commitment
from nwaas.records.home import Home
from nwaas.records.opening import Opening, read_opening


def named_classes(models: Sequence["Model | None"]) -> Path | None:
    locators = (locate(model) for model in models if not is_url(model))
    return next((each.factory[0] for each in locators if each and each.factory), None)


class Claim:
    path = Path()
    """The commitment's file, if it has one."""

    def __init__(
        self, commitment: Signed[Commitment], opening: Opening, model: "Model | None", search: Search, loading: Loading
    ) -> None:
        self.commitment, self.opening, self.search, committed = commitment, opening, search, commitment.content
        self.kit = open_kit(opening, committed)
        model = search.find(committed.model, "The committed model", "--model") if model is None else model
        if (named := locate(model)) and named.factory:
            check_code(named.factory, committed.model.loader)
        network, locator = loading.completed(model)
        self.loading = replace(loading, model=locator)
        if difference := network.identity.difference(committed.model):
            raise InputError(f"The model doesn't match the commitment: {difference}.")
        try:
            convention = committed.convention
            self.model = Subject.fit(self.kit.kind, network, "model", convention, getattr(convention, "range", None))
            if self.model.runner.convention != convention:
                raise InputError("The model doesn't match the commitment: it isn't called in the committed way.")
            self.fixed = {"fixed": self.model.fixed_answers(), "fixed_again": self.model.again().fixed_answers()}
        except NoAnswerError as error:
            raise InputError(f"The committed model can't be run: {error}") from error
        if not same_function(self.kit.fixed, *self.fixed.values()):
            raise InputError("The model doesn't match the commitment: it answers the fixed probes differently.")

    @classmethod
    def open(
        cls,
        commitment: PathArgument | None,
        opening: PathArgument | None,
        model: "Model | None",
        others: Sequence[Model],
        loading: Loading,
        home: Home,
    ) -> Self:
        """What isn't named is looked for. A class file that is named for one of `others` serves for the model too."""
        path = discovery.find_commitment() if commitment is None else Path(commitment)
        signed = read_commitment(path)
        signed.content.predecessor()
        home.ensure_identity()
        sealed = discovery.find_opening(signed, path.parent, home) if opening is None else Path(opening)
        search = Search(path.parent, home.last_seen(signed.id), named_classes([model, *others]))
        claim = cls(signed, read_opening(sealed, signed, home.key), model, search, loading)
        claim.path = path
        return claim
