"""Integrated gradients of a ``CellNetwork``, taken part by part along the line from 0 to ``x``.

The line is cut into pieces, and over each a ReLU of the layers that read a cell has the slope of
its chord, so nothing of the rise is missed (the rescale rule of DeepLIFT). That gives all features'
own parts at once, and the encoder's part in all. Only sharing the encoder's part among the features
takes a pass for each, so that is done once for a whole stretch of pieces.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch

from floodxai.learn.architectures import (
    DEEP_SHARE,
    CellNetwork,
    SwinEncoder,
    VggEncoder,
    ramps,
)

# By the encoder, the edges of the pieces of each stretch. A Swin's tokens turn fastest near 0.
_STRETCHES: dict[type, Sequence[Sequence[float]]] = {
    type(None): [[piece / 8 for piece in range(9)]],
    VggEncoder: [[0, 0.25, 0.5, 0.75, 1]],
    SwinEncoder: [[0, 0.03], [0.03, 0.12, 0.35, 0.65, 1]],
}
_NUDGE = 0.05
_TINY = 1e-12


class _Point(NamedTuple):
    """Features and channels are on the last axis. ``states`` are the inputs of the ReLUs."""

    ramps: torch.Tensor
    context: torch.Tensor
    states: list[torch.Tensor]


def contributions(network: CellNetwork, x: torch.Tensor) -> torch.Tensor:
    """Shaped like ``x``. Over the features they add up to the logit's rise from 0."""
    start = _point(network, 0 * x)
    by_ramp, found = torch.zeros_like(start.ramps), torch.zeros_like(x.movedim(1, -1))
    for edges in _STRETCHES[type(network.encoder)]:
        mean_slope, through_context = x.new_zeros(()), x.new_zeros(())
        for edge in edges[1:]:
            end = _point(network, edge * x)
            slope = _slope_of_logit(network, start, end)
            by_ramp.addcmul_(
                torch.nn.functional.linear(slope, network.own.weight.T, network.additive.weight[0]),
                end.ramps - start.ramps,
            )
            change = (slope * (end.context - start.context)).sum(-1, keepdim=True)
            through_context = through_context + change
            mean_slope = mean_slope + slope / (len(edges) - 1)
            start = end
        if x.ndim > 2:
            shares = [
                _shares_of_context(network, tile, slope, edges[0], edges[-1])
                for tile, slope in zip(x, mean_slope, strict=True)
            ]
            found += _adding_up(torch.stack(shares), through_context)
    return (found + by_ramp.unflatten(-1, (-1, x.shape[1])).sum(-2)).movedim(-1, 1)


def _point(network: CellNetwork, x: torch.Tensor) -> _Point:
    context = x.new_zeros(())
    if x.ndim > 2:
        x = x.contiguous(memory_format=torch.channels_last)
        context = network.context(x).movedim(1, -1)
    own = ramps(x.movedim(1, -1))
    states = [network.own(own) + context]
    for layer in network.hidden:
        states.append(layer(states[-1].relu()))
    return _Point(own, context, states)


def _slope_of_logit(network: CellNetwork, start: _Point, end: _Point) -> torch.Tensor:
    """By the first hidden state, between two points of the line."""
    chords = [
        (a.relu() + b.relu()) / (a.abs() + b.abs() + _TINY)
        for a, b in zip(start.states, end.states, strict=True)
    ]
    slope = DEEP_SHARE * network.logit.weight * chords.pop()
    for layer in reversed(network.hidden):
        slope = (slope @ layer.weight) * chords.pop()
    return slope


def _shares_of_context(
    network: CellNetwork, tile: torch.Tensor, slope: torch.Tensor, low: float, high: float
) -> torch.Tensor:
    """As (row, column, feature). Each feature in turn moves the encoder a little of its way."""
    middle, moves = network.encoder.first_moves(tile, low, high)
    nudged = torch.cat([middle + _NUDGE * moves, middle])
    contexts = network.spread(network.encoder.after_first(nudged)).movedim(1, -1)
    logits = contexts.mul_(slope).sum(-1).movedim(0, -1)
    return (logits[..., :-1] - logits[..., -1:]) / _NUDGE


def _adding_up(shares: torch.Tensor, total: torch.Tensor) -> torch.Tensor:
    """What they miss of the total is spread over them by their sizes."""
    sizes = shares.abs() + _TINY
    return shares + (total - shares.sum(-1, keepdim=True)) * (sizes / sizes.sum(-1, keepdim=True))
