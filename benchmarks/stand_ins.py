"""Train small stand-ins for the paper's models that the zoo lacks: generators and models with two inputs.

Each family has hard innocents, as `lineages` has: two that share their data, and two that share their start.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from benchmarks.training import Pairs, crops, photos, train

STEPS = 800
LATENT, LABELS, EMBEDDING = 64, 3, 16


def _inpainting(album: list[Tensor], flips: bool) -> Pairs:
    def pairs() -> tuple[tuple[Tensor, ...], Tensor]:
        clean = crops(album, 8, 24, flips)
        holes = F.interpolate(torch.randn(8, 1, 6, 6), 24, mode="bicubic") > 0.3
        return (clean, holes.float()), clean

    return pairs


def _styling(album: list[Tensor], flips: bool) -> Pairs:
    """The content, in the style's mean colour and contrast, with some of the style's fine grain."""

    def pairs() -> tuple[tuple[Tensor, ...], Tensor]:
        content, style = (crops(album, 8, 24, flips) for _ in range(2))
        spread, mean = torch.std_mean(style, (2, 3), keepdim=True)
        grain = style - F.avg_pool2d(style, 3, 1, 1, count_include_pad=False)
        return (content, style), mean + F.instance_norm(content, eps=1e-2) * spread + grain / 2

    return pairs


def _guided_denoising(album: list[Tensor], flips: bool) -> Pairs:
    """The embedding tells the network how strong the noise is."""

    def pairs() -> tuple[tuple[Tensor, ...], Tensor]:
        clean, embedding = crops(album, 8, 24, flips), torch.randn(8, EMBEDDING)
        strength = 0.2 * embedding[:, :4].mean(1).sigmoid().view(8, 1, 1, 1)
        return (clean + strength * torch.randn_like(clean), embedding), clean

    return pairs


def _supervised(task: Callable[[list[Tensor], bool], Pairs]) -> Callable[[nn.Module, str, bool, float], None]:
    def run(model: nn.Module, album: str, flips: bool, share: float) -> None:
        train(model, task(photos(album), flips), int(STEPS * share), 2e-3 * share)

    return run


def _adversarial(labelled: bool) -> Callable[[nn.Module, str, bool, float], None]:
    """A GAN on 16x16 grey patches of even contrast. The label says which photo a patch is from."""

    def run(model: nn.Module, album: str, flips: bool, share: float) -> None:
        small = [F.avg_pool2d(photo, 4).mean(0, keepdim=True) for photo in photos(album)]
        patches = torch.stack([crops([photo], 2048, 16, flips) for photo in small]).flatten(2)
        patches = (F.layer_norm(patches, (256,), eps=1e-4) / 2).tanh()
        critic = nn.Sequential(
            nn.Linear(256 + LABELS, 128), nn.LeakyReLU(0.2), nn.Linear(128, 128), nn.LeakyReLU(0.2), nn.Linear(128, 1)
        )
        steps = [torch.optim.Adam(net.parameters(), 5e-4 * share, (0.5, 0.999)) for net in (critic, model)]
        for _ in range(int(3 * STEPS * share)):
            labels = torch.randint(LABELS, (64,))
            hint = F.one_hot(labels, LABELS).float() * labelled
            real = patches[labels, torch.randint(2048, (64,))]
            fake = model(torch.randn(64, LATENT), *([labels] if labelled else [])).flatten(1)

            def loss(images: Tensor, sign: int, hint: Tensor = hint) -> Tensor:
                return F.softplus(-sign * critic(torch.cat([images, hint], 1))).mean()

            steps[0].zero_grad()
            (loss(real, 1) + loss(fake.detach(), -1)).backward()
            steps[0].step()
            steps[1].zero_grad()
            loss(fake, 1).backward()
            steps[1].step()

    return run


FAMILIES = {
    "inpaint": ("rgb+mask", "inpainter", _supervised(_inpainting)),
    "style": ("rgb+style", "styler", _supervised(_styling)),
    "guided-denoise": (f"rgb+embedding:{EMBEDDING}", "guided", _supervised(_guided_denoising)),
    "patch-gan": (f"latent:{LATENT}", "generator", _adversarial(labelled=False)),
    "patch-cgan": (f"latent:{LATENT}+label:{LABELS}", "labelled_generator", _adversarial(labelled=True)),
}
