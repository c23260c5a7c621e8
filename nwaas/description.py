"""How a record describes a model: what it is, and how it was called. Loaders fill these in, and records hold them."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Hex32 = Annotated[str, Meta(pattern="^[0-9a-f]{64}$", max_length=64)]
Text = Annotated[str, Meta(max_length=1000)]
Size = Annotated[int, Meta(ge=1, le=4096)]
Range = Literal["unit", "signed", "byte"]
RANGES: dict[Range, tuple[float, float]] = {"unit": (0, 1), "signed": (-1, 2), "byte": (0, 255)}
"""Each range's black, and its distance to white."""
Order = Literal["rgb", "bgr"]


class Strict(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The base of every signed structure."""


class ModelFile(Strict, frozen=True):
    name: Text
    size: int
    sha256: Hex32


class Loader(Strict, frozen=True):
    kind: Literal["spandrel", "class", "onnx", "module", "diffusers", "endpoint"]
    name: Text
    code: Hex32 | None = None
    """The hash of the class's file, of the ONNX graph, or of a diffusers config."""
    structure: Hex32 | None = None
    """The hash of a torch module's layers and of their own source."""

    def same_as(self, other: "Loader") -> bool:
        if "module" in (self.kind, other.kind):
            return self.structure is not None and self.structure == other.structure
        return (self.kind, self.name, self.code) == (other.kind, other.name, other.code)


class ModelIdentity(Strict, frozen=True):
    tensors: Hex32
    """The digest of the tensors alone, whatever their names, order and container."""
    files: tuple[ModelFile, ...]
    loader: Loader
    notes: tuple[Text, ...] = ()
    hub: Text | None = None
    """Its name on the Hugging Face Hub, if it was fetched from there."""

    @property
    def label(self) -> str:
        return self.hub or " + ".join(file.name for file in self.files[:1]) or self.loader.name

    def difference(self, committed: "ModelIdentity") -> str | None:
        """What keeps this from being the committed model, if anything does."""
        if self.tensors != committed.tensors:
            return "its weights are not the committed ones"
        if self.loader.same_as(committed.loader):
            return self._other_component(committed)
        found, wanted = (f"{loader.kind} {loader.name}" for loader in (self.loader, committed.loader))
        if found == wanted:
            return f"the code of {found} has changed since the commitment"
        return f"it is built by {found}, and the commitment names {wanted}"

    def _other_component(self, committed: "ModelIdentity") -> str | None:
        """Only a pipeline's denoiser is in the tensor digest. Its other components count by their files."""
        own = {file.sha256 for file in self.files}
        changed = [file.name for file in committed.files if file.sha256 not in own]
        return (
            f"its {changed[0]} is not the committed one" if changed and committed.loader.kind == "diffusers" else None
        )


class Dated(Strict, frozen=True):
    """Somebody's word on when a model was first public."""

    date: Annotated[str, Meta(pattern=r"^[0-9]{4}-[0-9]{2}-[0-9]{2}(T[0-9]{2}:[0-9]{2}:[0-9]{2}Z)?$", max_length=20)]
    source: Text


class ImageConvention(Strict, frozen=True, tag="image", tag_field="call"):
    """How images go into a model and come out of it."""

    range: Range
    order: Order
    channels: Literal[1, 3]
    canvas: tuple[Size, Size]
    """The height and width that the model is given. Probes lie in the middle, with equal padding on each side."""
    grid: Size
    """A canvas holds grid x grid probes."""
    answer_side: Size
    """The side of the answer to one probe."""
    side: Literal["none", "mask", "inverted-mask", "style", "embedding"] = "none"
    joined: bool = False
    """Whether the side input goes in as more channels of the image, and not as a second argument."""


class LatentConvention(Strict, frozen=True, tag="latent", tag_field="call"):
    """How a latent and a label go into a generator, and an image comes out."""

    range: Range
    order: Order
    layout: Literal["vector", "pixel"]
    label: Literal["none", "joined", "one-hot", "index"]
    answer_size: tuple[Size, Size]
    """Larger images are averaged down to this."""


class NoiseConvention(Strict, frozen=True, tag="noise", tag_field="call"):
    """How noise, a timestep and a text embedding go into a denoiser."""

    text: Literal[0, 768, 1024, 2048]
    """The width of the embedding that it is handed."""
    tiles: Literal[1, 2, 4, 8]
    """How often the noise is repeated across and down."""


Convention = ImageConvention | LatentConvention | NoiseConvention
EncoderName = Literal["unet", "resnet", "cgan", "mlp", "upsampler"]
DecoderName = Literal["ceilnet", "eeenet"]


class Twins(Strict, frozen=True, tag="twins", tag_field="name"):
    """The default recipe for a mark."""


class Paper(Strict, frozen=True, tag="paper", tag_field="name"):
    """The paper's recipe. The width is in percent of the paper's networks."""

    encoder: EncoderName
    decoder: DecoderName
    width: Annotated[int, Meta(ge=1, le=100)]
