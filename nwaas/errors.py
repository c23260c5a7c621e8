"""Every error that nwaas raises on purpose."""


class NwaasError(Exception):
    """The base class. The message names the cause and, where there is one, the next step."""


class InputError(NwaasError):
    """A file or an argument can't be used. Nothing was judged."""


class UnknownArchitectureError(InputError):
    """The weights need a class, or configs."""


class InvalidRecordError(NwaasError):
    """A commitment, opening or transcript is damaged, forged, or signed by someone else."""

    def __init__(self, message: str, failure: str = "malformed") -> None:
        super().__init__(message)
        self.failure = failure
        """Its name in `protocol/records.md`, section 8."""


class NoAnswerError(NwaasError):
    """A model was loaded, but gave no usable answer to a question."""
