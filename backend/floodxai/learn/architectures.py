"""The DNN, CNN and Swin Transformer. Each gives a logit for every cell that it is shown.

The CNN and Swin are encoders of a tile. Their features at every scale are spread back over the
cells, added to each cell's own factors, and read by the same fully connected layers as the DNN's.
"""

from typing import Any, NamedTuple

import torch
from torch import nn

TILE = 32
FAMILIES = ("dnn", "cnn", "swin")
_RAMPS = 8
_NORM_STEPS = 16
# A sum of each factor's own curve carries best to unseen land, so the deep layers start as a
# small correction to it.
DEEP_SHARE = 0.1


class Size(NamedTuple):
    """``stages`` counts the convolutions or Swin blocks at each scale."""

    hidden: int
    channels: int = 0
    stages: tuple[int, ...] = ()


class Disturbance(NamedTuple):
    """What is hidden or blurred during training, alike over a whole tile.

    A tile pinpoints a place, which an undisturbed encoder learns by heart. All draws come from
    ``generator``, so that networks can train side by side repeatably.
    """

    generator: torch.Generator | None = None
    dropout: float = 0.0
    context_dropout: float = 0.0
    context_noise: float = 0.0

    def hidden(self, state: torch.Tensor) -> torch.Tensor:
        return self._drop(state, self.dropout, state.shape[-1])

    def context(self, state: torch.Tensor) -> torch.Tensor:
        return self._drop(state, self.context_dropout, 1)

    def inputs(self, tiles: torch.Tensor) -> torch.Tensor:
        if not self.context_noise:
            return tiles
        shift = torch.randn((*tiles.shape[:2], 1, 1), generator=self.generator)
        return tiles + self.context_noise * shift.to(tiles.device)

    def _drop(self, state: torch.Tensor, share: float, units: int) -> torch.Tensor:
        if not share:
            return state
        draws = torch.rand((len(state), *[1] * (state.ndim - 2), units), generator=self.generator)
        return state * ((draws >= share) / (1 - share)).to(state.device)


class VggEncoder(nn.Module):
    def __init__(self, width: int, size: Size) -> None:
        super().__init__()
        self.widths = [size.channels * 2 ** min(stage, 3) for stage in range(len(size.stages))]
        self.stages = nn.ModuleList()
        for convolutions, channels in zip(size.stages, self.widths, strict=True):
            layers = []
            for _ in range(convolutions):
                convolution = nn.Conv2d(width, channels, 3, padding=1)
                nn.init.kaiming_normal_(convolution.weight, nonlinearity="relu")
                layers += [convolution, nn.ReLU()]
                width = channels
            self.stages.append(nn.Sequential(*layers, nn.MaxPool2d(2)))

    def forward(self, tiles: torch.Tensor) -> list[torch.Tensor]:
        return self.after_first(self.stages[0][0](tiles))

    def after_first(self, state: torch.Tensor) -> list[torch.Tensor]:
        first, *others = self.stages
        scales = [first[1:](state)]
        for stage in others:
            scales.append(stage(scales[-1]))
        return scales

    def first_moves(
        self, tile: torch.Tensor, low: float, high: float
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """From ``low`` to ``high`` times a tile: the first layer's state in the middle, and how far
        each feature moves it."""
        convolution = self.stages[0][0]
        moves = _by_feature(convolution, tile)
        middle = convolution.bias[:, None, None] + (low + high) / 2 * moves.sum(0, keepdim=True)
        return middle, (high - low) * moves


class SwinEncoder(nn.Module):
    """timm's Swin Transformer (Liu et al. 2021, doi:10.1109/ICCV48922.2021.00986)."""

    def __init__(self, width: int, size: Size) -> None:
        from timm.models.swin_transformer import SwinTransformer

        super().__init__()
        self.widths = [size.channels * 2**stage for stage in range(len(size.stages))]
        swin = SwinTransformer(
            img_size=TILE,
            patch_size=4,
            window_size=4,
            in_chans=width,
            num_classes=0,
            embed_dim=size.channels,
            depths=size.stages,
            num_heads=[max(1, channels // 32) for channels in self.widths],
            drop_path_rate=0.0,
        )
        self.embed, self.stages = swin.patch_embed, swin.layers

    def forward(self, tiles: torch.Tensor) -> list[torch.Tensor]:
        return self.after_first(self.embed(tiles))

    def after_first(self, tokens: torch.Tensor) -> list[torch.Tensor]:
        scales = []
        for stage in self.stages:
            tokens = stage(tokens)
            scales.append(tokens.permute(0, 3, 1, 2))
        return scales

    def first_moves(
        self, tile: torch.Tensor, low: float, high: float
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """As the CNN's, for the tokens. Their layer norm is integrated most finely near 0."""
        projection, norm = self.embed.proj, self.embed.norm
        moves = _by_feature(projection, tile).movedim(1, -1)
        moves, bias = moves - moves.mean(-1, keepdim=True), projection.bias - projection.bias.mean()
        roots = torch.linspace(low ** (1 / 3), high ** (1 / 3), _NORM_STEPS + 1, device=tile.device)
        edges = roots[:, None, None, None] ** 3
        path = bias + (edges[1:] + edges[:-1]) / 2 * moves.sum(0)
        deviation = (path.square().mean(-1, keepdim=True) + norm.eps).sqrt()
        unit, weight = path / deviation, edges.diff(dim=0) / deviation
        along = torch.einsum("srci,frci->fsrc", unit, moves) / len(bias)
        through = weight.sum(0) * moves - torch.einsum("fsrc,srci->frci", along, weight * unit)
        middle = (weight * norm(path)).sum(0, keepdim=True) / weight.sum(0)
        return middle, norm.weight * through


class CellNetwork(nn.Module):
    """Takes (sample, feature) or (tile, feature, row, column), and drops the feature axis."""

    def __init__(self, family: str, width: int, size: Size) -> None:
        super().__init__()
        encoder = {"cnn": VggEncoder, "swin": SwinEncoder}.get(family)
        self.encoder: Any = encoder(width, size) if encoder else None
        scales = getattr(self.encoder, "widths", [])
        self.projections = nn.ModuleList(nn.Conv2d(channels, size.hidden, 1) for channels in scales)
        self.additive = nn.Linear(width * _RAMPS, 1)
        # A cell's own factors decide at first, and the neighbourhood counts as it proves useful.
        for parameter in (*self.projections.parameters(), *self.additive.parameters()):
            nn.init.zeros_(parameter)
        self.own = nn.Linear(width * _RAMPS, size.hidden)
        self.hidden = nn.ModuleList(nn.Linear(size.hidden, size.hidden) for _ in range(2))
        self.logit = nn.Linear(size.hidden, 1)

    def forward(self, x: torch.Tensor, disturbance: Disturbance | None = None) -> torch.Tensor:
        """Samples without a tile around them are scored from their own factors alone."""
        disturb = disturbance or Disturbance()
        if x.ndim == 2:
            additive, state = self._from_own_factors(x)
        else:
            x = x.contiguous(memory_format=torch.channels_last)
            # A batch of tiles shows too few places to teach the layers that read a cell, so
            # only an explanation, which asks for the gradient of x, follows it through them.
            with torch.set_grad_enabled(x.requires_grad):
                additive, state = self._from_own_factors(x.permute(0, 2, 3, 1))
            state = state + disturb.context(self.context(disturb.inputs(x)).permute(0, 2, 3, 1))
        for layer in self.hidden:
            state = layer(disturb.hidden(state.relu()))
        return (additive + DEEP_SHARE * self.logit(state.relu())).squeeze(-1)

    def _from_own_factors(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        own = ramps(x)
        return self.additive(own), self.own(own)

    def context(self, tiles: torch.Tensor) -> torch.Tensor:
        return self.spread(self.encoder(tiles))

    def spread(self, encoded: list[torch.Tensor]) -> torch.Tensor:
        """The encoder's features at all scales, as one state for each cell."""
        scales = [project(own) for project, own in zip(self.projections, encoded, strict=True)]
        context = scales.pop()
        while scales:
            context = _enlarge(context, scales[-1].shape[-1]) + scales.pop()
        return _enlarge(context, TILE)


def ramps(x: torch.Tensor) -> torch.Tensor:
    """Each feature as ramps over equal shares of its ranks, which lets a layer learn thresholds
    as trees do (Gorishniy et al. 2022, arXiv:2203.05556).
    """
    middles = torch.arange(_RAMPS, device=x.device) - (_RAMPS - 1) / 2
    positions = (x * (_RAMPS / 12**0.5))[..., None, :] - middles[:, None]
    return positions.clamp(-0.5, 0.5).flatten(-2)


def _by_feature(convolution: Any, tile: torch.Tensor) -> torch.Tensor:
    """What each feature of one tile adds to a convolution, as (feature, channel, row, column)."""
    kernel, stride = convolution.kernel_size, convolution.stride
    patches = nn.functional.unfold(
        tile[:, None], kernel, padding=convolution.padding, stride=stride
    )
    added = patches.mT @ convolution.weight.flatten(2).permute(1, 2, 0)
    return added.unflatten(1, (TILE // stride[0], -1)).movedim(-1, 1)


def _enlarge(features: torch.Tensor, side: int) -> torch.Tensor:
    return nn.functional.interpolate(features, (side, side), mode="bilinear")
