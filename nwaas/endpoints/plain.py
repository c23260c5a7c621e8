"""An image is posted, and an image comes back."""

from nwaas.endpoints.base import Array, Endpoint, Wanted, as_png
from nwaas.endpoints.connection import Connection, RefusedError

_WRONG_FORM = (400, 415, 422)


class Plain(Endpoint):
    name = "plain"

    def __init__(self, connection: Connection, wanted: Wanted) -> None:
        super().__init__(connection, wanted)
        self._fields = [None, "image", "file"]
        """The ways to post that are still to be tried: as the body itself, or as a form's field."""

    @classmethod
    def speaks(cls, connection: Connection) -> bool:
        return True

    def ask(self, image: Array) -> bytes:
        png, connection, field = as_png(image), self.connection, self._fields[0]
        try:
            if field:
                reply = connection.send("POST", connection.path, files={field: ("image.png", png, "image/png")})
            else:
                reply = connection.send("POST", connection.path, content=png, headers={"Content-Type": "image/png"})
        except RefusedError as error:
            if error.status not in _WRONG_FORM or len(self._fields) == 1:
                raise
            del self._fields[0]
            return self.ask(image)
        self._fields = [field]
        return reply
