"""Values found without this engine: by quadrature, by Bayes' rule or in 80-digit arithmetic."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import derive

CASES = [
    case
    for path in sorted(Path(__file__).with_name("cases").glob("*.json"))
    for case in json.loads(path.read_text(encoding="utf-8"))
]


def cases_with(*keys):
    chosen = [case for case in CASES if case["expect"].keys() & keys]
    return pytest.mark.parametrize("case", chosen, ids=[case["name"] for case in chosen])


def agree(found, expected, tolerance):
    assert_allclose(found, expected, rtol=tolerance, atol=tolerance)


def prior_and_data(case, derived):
    data = {name: np.array(column, case.get("dtype")) for name, column in case["data"].items()}
    return derived(case["model"]).compile()(**case["constants"]), data


def assert_names(error, words):
    for word in words:
        assert re.search(rf"(?<!\w){re.escape(word)}(?!\w)", str(error)), error


@cases_with("family", "predictive_family")
def test_families(case, derived):
    derivation, expected = derived(case["model"]), case["expect"]
    for name, family in expected.get("family", {}).items():
        assert derivation.posterior[name].family == family
    if "predictive_family" in expected:
        assert derivation.predictive.family == expected["predictive_family"]


@cases_with("log_evidence")
def test_evidence(case, derived):
    prior, data = prior_and_data(case, derived)
    agree(prior.log_evidence(**data), case["expect"]["log_evidence"], case.get("tolerance", 1e-8))


@cases_with("posterior_logpdf")
def test_posterior(case, derived):
    prior, data = prior_and_data(case, derived)
    posterior, expected = prior.update(**data).posterior, case["expect"]
    for probe in expected["posterior_logpdf"]:
        agree(posterior.logpdf(probe["at"]), probe["value"], 1e-8)
    for moment in "mean", "var":
        for name, value in expected.get(moment, {}).items():
            agree(getattr(posterior[name], moment)(), value, 1e-7)
    for name, probe in expected.get("cdf", {}).items():
        agree(posterior[name].cdf(probe["at"]), probe["value"], 1e-7)
        agree(posterior[name].ppf(probe["value"]), probe["at"], 1e-6)


@cases_with("predictive")
def test_predictive(case, derived):
    prior, data = prior_and_data(case, derived)
    for probe in case["expect"]["predictive"]:
        predictive = prior.update(**data).predictive(**probe["given"])
        log = getattr(predictive, "logpmf", None) or predictive.logpdf
        agree(log(probe["at"]), probe["logp"], case.get("tolerance", 1e-8))
        if "cdf" in probe:
            agree(predictive.cdf(probe["at"]), probe["cdf"], 1e-7)


@cases_with("discovered")
def test_a_found_prior_obeys_bayes_rule(case, derived):
    derivation, found = derived(case["model"]), case["expect"]["discovered"]
    prior = derivation.compile()(**dict.fromkeys(derivation.constants, 1.5) | case["constants"])
    before = prior.posterior[found["latent"]]
    after = prior.update(**case["data"]).posterior[found["latent"]]
    for probe in found["log_likelihood"]:
        implied = before.logpdf(probe["at"]) + probe["value"] - after.logpdf(probe["at"])
        agree(prior.log_evidence(**case["data"]), implied, 1e-8)


@cases_with("draws")
def test_sampler(case):
    sampler = derive.gibbs(case["model"]).compile()(**case["constants"])
    draws = sampler.sample(**case["data"], draws=2000, chains=8, random_state=3)
    for name, expected in case["expect"]["draws"].items():
        sd = np.array(expected["sd"])
        assert_allclose((draws[name].mean((0, 1)) - expected["mean"]) / sd, 0, atol=0.08)
        assert_allclose(draws[name].std((0, 1)), sd, rtol=0.1)


@cases_with("raises")
def test_refusal(case):
    with pytest.raises(getattr(derive, case["expect"]["raises"])) as caught:
        derive.derive(case["model"])
    assert_names(caught.value, case["expect"]["mentions"])


@cases_with("rejects")
def test_rejection(case, derived):
    with pytest.raises(ValueError) as caught:
        derived(case["model"]).compile()(**case["constants"]).update(**case["data"])
    assert_names(caught.value, case["expect"]["rejects"])
