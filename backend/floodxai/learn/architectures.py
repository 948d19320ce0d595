"""The DNN, CNN and Swin Transformer. Each gives a logit for every cell that it is shown.

The CNN and Swin are encoders of a tile. Their features at every scale are spread back over the
cells, added to each cell's own factors, and read by the same fully connected layers as the DNN's.
"""

from typing import NamedTuple

import torch
from torch import nn

TILE = 32
FAMILIES = ("dnn", "cnn", "swin")


class Size(NamedTuple):
    """``stages`` counts the convolutions or Swin blocks at each scale."""

    hidden: int
    channels: int = 0
    stages: tuple[int, ...] = ()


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
        return [tiles := stage(tiles) for stage in self.stages]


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
        tokens = self.embed(tiles)
        return [(tokens := stage(tokens)).permute(0, 3, 1, 2) for stage in self.stages]


class CellNetwork(nn.Module):
    """Takes (sample, feature) or (tile, feature, row, column), and drops the feature axis."""

    def __init__(self, family: str, width: int, size: Size) -> None:
        super().__init__()
        encoder = {"cnn": VggEncoder, "swin": SwinEncoder}.get(family)
        self.encoder = encoder(width, size) if encoder else None
        scales = self.encoder.widths if self.encoder else []
        self.projections = nn.ModuleList(nn.Conv2d(channels, size.hidden, 1) for channels in scales)
        # A cell's own factors decide at first, and the neighbourhood counts as it proves useful.
        for parameter in self.projections.parameters():
            nn.init.zeros_(parameter)
        self.own = nn.Linear(width, size.hidden)
        self.hidden = nn.ModuleList(nn.Linear(size.hidden, size.hidden) for _ in range(2))
        self.logit = nn.Linear(size.hidden, 1)

    def forward(
        self, x: torch.Tensor, dropout: float = 0.0, random: torch.Generator | None = None
    ) -> torch.Tensor:
        """Dropout draws from ``random``, so that networks can train side by side repeatably."""

        def drop(values: torch.Tensor) -> torch.Tensor:
            if not dropout:
                return values
            shape = (len(values), *[1] * (values.ndim - 2), values.shape[-1])
            kept = torch.rand(shape, generator=random).to(values.device) >= dropout
            return values * (kept / (1 - dropout))

        if self.encoder is None:
            state = self.own(x)
        else:
            x = x.contiguous(memory_format=torch.channels_last)
            state = self.own(x.permute(0, 2, 3, 1)) + drop(self._context(x).permute(0, 2, 3, 1))
        for layer in self.hidden:
            state = layer(drop(state.relu()))
        return self.logit(state.relu()).squeeze(-1)

    def _context(self, tiles: torch.Tensor) -> torch.Tensor:
        encoded = zip(self.projections, self.encoder(tiles), strict=True)  # type: ignore[misc]
        scales = [project(features) for project, features in encoded]
        context = scales.pop()
        while scales:
            context = _enlarge(context, scales[-1].shape[-1]) + scales.pop()
        return _enlarge(context, TILE)


def _enlarge(features: torch.Tensor, side: int) -> torch.Tensor:
    return nn.functional.interpolate(features, (side, side), mode="bilinear")
