"""Models behind somebody's API, one protocol to a file."""

import re
from urllib.parse import urlsplit

from nwaas.endpoints.automatic1111 import Automatic1111
from nwaas.endpoints.base import Endpoint, Wanted
from nwaas.endpoints.connection import Access, Connection
from nwaas.endpoints.gradio import Gradio
from nwaas.endpoints.open_inference import OpenInference
from nwaas.endpoints.plain import Plain
from nwaas.errors import InputError
from nwaas.locator import WEIGHT_SUFFIXES

PROTOCOLS: dict[str, type[Endpoint]] = {each.name: each for each in (OpenInference, Automatic1111, Gradio, Plain)}
_PAGES = re.compile(r"(www\.)?(huggingface\.co|hf\.co|civitai\.com|openmodeldb\.info|github\.com|drive\.google\.com)")
_PROMPTS = re.compile(r"/(txt2img|text-to-image|images/generations)\b")


def connect(url: str, access: Access) -> Connection:
    """Nothing is sent yet."""
    connection, parts = Connection(url, access), urlsplit(url)
    if parts.path.lower().endswith(WEIGHT_SUFFIXES):
        raise InputError("That link is to a weights file. Download it, and audit the file: that is stronger evidence.")
    if _PAGES.fullmatch(parts.hostname or ""):
        raise InputError(
            "That link is to a page about a model, and not to an API. Download the weights, and audit the file. For a "
            "Hugging Face Space, give its own address, which ends in .hf.space."
        )
    if _PROMPTS.search(parts.path):
        raise Endpoint.takes_only_text()
    return connection


def open_endpoint(connection: Connection, wanted: Wanted) -> Endpoint:
    protocol = next(each for each in PROTOCOLS.values() if each.speaks(connection))
    return protocol(connection, wanted)
