"""A model that is named as `publisher/model`, fetched from the Hugging Face Hub into its usual cache."""

from pathlib import Path, PurePosixPath

from nwaas.errors import InputError
from nwaas.locator import is_hub_name
from nwaas.models.diffusion.folder import INDEX, components, counted
from nwaas.models.network import first_line


def fetched(path: Path, weights: bool = True) -> Path:
    """A local path stays as it is. Of a repository, only the files that count are fetched."""
    if not is_hub_name(path):
        return path
    import huggingface_hub as hub

    name = path.as_posix()
    try:
        if hub.is_offline_mode():
            return Path(hub.snapshot_download(name, allow_patterns="*.json"))
        about = hub.model_info(name)
        files = [file.rfilename for file in about.siblings or ()]
        folders = components(Path(hub.hf_hub_download(name, INDEX, revision=about.sha))) if INDEX in files else []
        inside = {folder: [f for f in files if str(PurePosixPath(f).parent) == folder] for folder in (*folders, ".")}
        # Beside its components' folders, a pipeline often carries itself once more as a single file.
        inside["."] = [INDEX] if inside.get("unet") else inside["."]
        wanted = [file for group in inside.values() for file in counted(group) if weights or file.endswith(".json")]
        return Path(hub.snapshot_download(name, revision=about.sha, allow_patterns=wanted))
    except InputError:
        raise
    except Exception as error:  # The client's errors share no base class with those of its transport.
        raise InputError(f"There is no file {name}, and the Hub doesn't give it either: {first_line(error)}") from error
