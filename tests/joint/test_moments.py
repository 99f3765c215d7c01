"""The matrices that the search for inequalities factors."""

import numpy as np

from satisfit_plugins.joint.inequalities.moments import second_moments


def test_features_that_repeat_each_other_give_no_negative_eigenvalue():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(1500, 4)).astype(np.float32).repeat(20, axis=1) * rng.integers(1, 20, 80)
    moments = second_moments(points.astype(np.float32), rng.random(1500, np.float32))[0]
    assert np.linalg.eigvalsh(moments).min() > -1e-12 * moments.trace()
