import numpy as np
import pytest
import torch
from captum.attr import IntegratedGradients

from floodxai.explain import gradients, methods, packages
from floodxai.learn import learners
from floodxai.learn.network import Network

RANDOM = np.random.default_rng(0)


def test_a_known_integral_with_a_step_that_a_fixed_rule_misses():
    """The output is tanh(400 (a - 0.3)) + a b², from (0, 0) to (1, 2)."""

    def integrand(path, t):
        step = np.tanh(400 * (t - 0.3))
        terms = np.column_stack([400 * (1 - step**2) + 4 * t**2, 8 * t**2])
        return (step + 4 * t**3)[:, None], terms[:, None]

    found = gradients.integrate(integrand, 1, steps=8, tolerance=1e-4)
    assert found.contributions.ravel() == pytest.approx([2 + 4 / 3, 8 / 3], abs=1e-3)


def test_a_dnn_agrees_with_captum_and_is_not_called_shap():
    x = RANDOM.normal(size=(1500, 5)).astype("float32")
    y = (x[:, 0] * x[:, 1] + x[:, 2] > 0).astype(int)
    network = learners.fit("dnn", learners.Training(x, y, "classify", settings={"epochs": 6}))
    inputs = torch.from_numpy(network.scaled(x[:200]))
    theirs = IntegratedGradients(network.module).attribute(inputs, n_steps=300).detach().numpy()
    ours = methods.explainer(network)(x[:200])
    assert methods.explainer(network)(x[:0]).contributions.shape == (0, 5)
    assert ours.method == "integrated gradients"
    assert np.abs(ours.contributions - theirs).mean() < 0.03 * np.abs(theirs).mean()


@pytest.fixture(scope="module", params=["cnn", "swin"])
def tile_network(request):
    x = np.random.default_rng(0).standard_normal((24, 3, 32, 32), np.float32)
    y = np.roll(x[:, 0].mean(axis=2, keepdims=True), 1, axis=1) * 6 + x[:, 1] > 0
    cells = learners.Training(x[:, :, 0].swapaxes(1, 2).reshape(-1, 3), y[:, 0].ravel(), "classify")
    settings = {"epochs": 2, "batch_size": 4}
    training = learners.Training(x, y, "classify", settings=settings, cells=cells)
    return learners.fit(request.param, training), x[:1]


def test_the_cells_of_a_tile_agree_with_captum(tile_network):
    network, tile = tile_network
    inputs, cells = torch.from_numpy(network.scaled(tile)), [(0, 0), (5, 20), (16, 16), (31, 9)]
    captum = IntegratedGradients(network.module)
    theirs = np.array(
        [
            captum.attribute(inputs, target=cell, n_steps=100)[0].sum((1, 2)).tolist()
            for cell in cells
        ]
    )
    contributions, _ = gradients.of_network(network, tile)
    ours = np.array([contributions[0, :, row, column] for row, column in cells])
    assert np.abs(ours - theirs).mean() < 0.05 * np.abs(theirs).mean()


def test_what_comes_from_the_neighbourhood_agrees_with_captum(tile_network):
    """Brief training leaves the encoder little say, so here a cell's own factors have none."""
    trained, tile = tile_network
    own = {name: 0 * trained.arrays[name] for name in ("own.weight", "additive.weight")}
    network = Network(trained.arrays | own, trained.scale, trained.width)
    inputs, cells = torch.from_numpy(network.scaled(tile)), [(0, 0), (5, 20), (16, 16), (31, 9)]
    captum = IntegratedGradients(network.module)
    theirs = np.array(
        [captum.attribute(inputs, target=c, n_steps=100)[0].sum((1, 2)) for c in cells]
    )
    contributions, base = gradients.of_network(network, tile)
    ours = np.array([contributions[0, :, row, column] for row, column in cells])
    assert np.abs(ours - theirs).mean() < 0.05 * np.abs(theirs).mean()
    np.testing.assert_allclose(contributions.sum(axis=1) + base, network.margin(tile), atol=1e-6)


def test_the_shap_package_explains_every_cell_of_a_tile(tile_network):
    network, tile = tile_network
    contributions, base = packages.shap_of_tiles(network, tile)
    np.testing.assert_allclose(contributions.sum(axis=1) + base, network.margin(tile), atol=1e-4)
    by_gradients, _ = gradients.of_network(network, tile)
    assert np.corrcoef(contributions.ravel(), by_gradients.ravel())[0, 1] > 0.95
