"""Formulas that are true in several forms come out in the one that an author would choose."""

from derive import derive


def appendix(model):
    return derive(model).latex(steps=True)


def test_a_normal_predictive_has_the_named_variance_in_its_constant():
    tex = appendix(
        "beta ~ Mixture(q * Point(0), (1 - q) * Normal(0, var=W))\n"
        "b ~ Normal(beta, var=V); observe b once"
    )
    assert r"-\frac{1}{2} \log\bigl(2 \pi (V + U^*)\bigr)" in tex


def test_the_fixed_ends_of_a_truncation_stand_only_in_the_definition_of_its_constant():
    tex = appendix("p ~ Truncated(Beta(a, b), lower=l, upper=u); y[i] ~ Bernoulli(p)")
    assert r"Z(\alpha, \beta) &= \int_l^u" in tex
    assert r"\log \frac{Z(a_n + \tilde{y}, b_n - \tilde{y} + 1)}{Z(a_n, b_n)}" in tex


def test_a_symmetric_bound_is_the_greatest_absolute_value():
    tex = appendix("theta ~ InverseGamma(a, b); x[i] ~ Uniform(-theta, theta)")
    assert r"\lvert x\rvert_{\max} &= \max_{i} \lvert x_i\rvert" in tex
    assert r"\max(0" not in tex and "-x_i" not in tex
    assert r"Z(\alpha, \sigma, \ell) &= \int_{\ell}^{\infty}" in tex  # this end varies


def test_a_new_row_has_a_letter_for_a_group_that_a_word_names():
    tex = appendix("alpha[s] ~ Normal(0, var=v); y[i] ~ Normal(alpha[school[i]], var=1)")
    assert r"$\tilde{s}$ for the $\mathrm{school}$ of a new observation" in tex
    assert r"\alpha_{\tilde{s}}" in tex and "widetilde" not in tex


def test_weights_that_were_typed_as_decimals_all_stay_so():
    tex = derive(
        "p ~ Mixture(0.5 * Beta(1, 2), 0.2 * Beta(3, 3), 0.3 * Beta(2, 1)); y[i] ~ Bernoulli(p)"
    ).latex()
    assert r"\sim 0.5\, \mathrm{Beta}" in tex
    assert r"\frac{0.5 \exp(L_1)}{0.5 \exp(L_1) + 0.2 \exp(L_2)" in tex


def test_a_gamma_function_of_counts_joins_the_factorials_beside_it():
    tex = appendix("theta ~ Beta(1, 1); k ~ Binomial(n, theta); observe k once")
    steps = tex.split("Derivation")[1]
    assert r"\binom{n}{k} \binom{n}{\tilde{k}}" in steps
    assert r"\Gamma" not in steps and "!" not in steps
