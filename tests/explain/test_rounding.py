import numpy as np
import pytest

from floodxai.explain.rounding import round_contributions, round_values


@pytest.mark.parametrize(("scale", "step"), [("log-odds", 2**-8), ("probability", 2**-12)])
def test_rounded_contributions_stay_close_and_keep_their_sum(scale, step):
    exact = np.random.default_rng(0).normal(0, 50 * step, (43, 2000)).astype(np.float32)
    # Each of these would round the same way, and a factor that the model ignores must stay 0.
    exact[:, 0], exact[5], exact[:, 1] = 0.49 * step, 0, np.nan
    rounded = round_contributions(exact, scale)
    np.testing.assert_allclose(rounded, exact, rtol=0, atol=1.5 * step)
    sums = [each.sum(axis=0, dtype=float) for each in (rounded, exact)]
    np.testing.assert_allclose(*sums, rtol=0, atol=step / 512)
    assert not rounded[5, 2:].any()
    assert (np.count_nonzero(rounded[:, 2:] % step, axis=0) <= 1).all()


def test_rounded_values_keep_twelve_bits_at_any_size():
    exact = np.float32([0, 4096, -1234.567, 1e-6, 3e9, np.nan])
    rounded = round_values(exact)
    np.testing.assert_allclose(rounded, exact, rtol=2**-12)
    assert rounded[:3].tolist() == [0, 4096, -1234.5]
