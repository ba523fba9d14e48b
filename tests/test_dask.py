"""The recipe of docs/performance.md, on a real cluster of worker processes."""

import numpy as np
import pytest

from derive import derive

REASON = "Dask is not installed: pip install 'dask[distributed]'"
distributed = pytest.importorskip("dask.distributed", reason=REASON)
dask, da = pytest.importorskip("dask"), pytest.importorskip("dask.array")


def test_statistics_merge_across_workers():
    rng = np.random.default_rng(0)
    design = rng.normal(size=(5000, 3))
    response = design @ [1.0, -2.0, 0.5] + rng.normal(size=5000)
    prior = derive("regression_unknown_noise").compile()(a=2, b=3, m0=np.zeros(3), V0=np.eye(3))
    x, y = da.from_array(design, chunks=(700, -1)), da.from_array(response, chunks=700)
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
    )
    with cluster, distributed.Client(cluster):
        chunks = zip(x.to_delayed().ravel(), y.to_delayed(), strict=True)
        parts = [dask.delayed(prior.statistics)(x=xs, y=ys) for xs, ys in chunks]
        seen = dask.delayed(sum)(parts).compute()
    whole = prior.update(x=design, y=response).updates
    for name, value in prior.update(seen).updates.items():
        np.testing.assert_allclose(value, whole[name], rtol=1e-11)
    assert prior.log_evidence(seen) == pytest.approx(
        prior.log_evidence(x=design, y=response), 1e-12
    )
