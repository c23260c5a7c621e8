"""Every error that nwaas raises on purpose."""


class NwaasError(Exception):
    """The base class. The message names the cause and, where there is one, the next step."""


class InputError(NwaasError):
    """A file or an argument can't be used. Nothing was judged."""


class InvalidRecordError(NwaasError):
    """A commitment, opening or transcript is damaged, forged, or signed by someone else."""


class NoAnswerError(NwaasError):
    """A model was loaded, but gave no usable answer to a question."""
