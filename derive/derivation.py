"""What `derive`, `gibbs` and `variational` return: the formulas, and every way to use them.

Each printer is imported where it is used: together they take longer to load than a derivation.
"""

from __future__ import annotations

import keyword
import os
import unicodedata
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sympy import Expr

from .emit.code.cases import camel_case, snake_case
from .emit.code.recipe import Recipe
from .errors import ModelError
from .records.explanation import Step
from .records.indexed_form import IndexedForm
from .records.mean_field import MeanField
from .records.moves import Sweep
from .records.solution import Solution

if TYPE_CHECKING:
    from .emit.code.declarations import Module
    from .emit.export import Exporter
    from .emit.offered import Offered
    from .emit.symbolic import Symbolic
    from .verify import Report


class Derivation:
    """A model's closed form, sampler or variational fit. Every formula is a sympy expression.

    Attributes:
        name: of the generated class.
        module: the stem of the generated files.
        solution: the record from which all else is printed.
        recipe: the call that derives it again, which its compiled class pickles as.
    """

    recipe: Recipe | None = None

    def __init__(
        self, solution: Solution, name: str | None = None, stem: str | None = None
    ) -> None:
        self.solution = solution
        self.name = unicodedata.normalize("NFKC", name or _class_name(solution, stem))
        if not self.name.isidentifier() or keyword.iskeyword(self.name) or self.name[0] == "_":
            raise ModelError(
                f"{self.name!r} can't name a class: use letters and digits, as in CoinToss"
            )
        module = snake_case(self.name)
        self.module = (
            f"{module}_model"
            if keyword.iskeyword(module) or module in (self.name, "latex", "compendium")
            else module
        )

    @cached_property
    def _export(self) -> Exporter:
        from .emit.export import Exporter

        return Exporter(self.solution)

    def _symbolic(self, records: Any) -> dict[str, Symbolic]:
        from .emit.symbolic import Symbolic
        from .rules.expectations.summaries import summarise

        return {name: Symbolic(r, self._export, summarise) for name, r in records.items()}

    @property
    def _offered(self) -> Offered:
        from .emit.offered import offered

        return offered(self.solution)

    @property
    def posterior(self) -> dict[str, Symbolic]:
        """Each latent's marginal posterior."""
        return self._symbolic(self._offered.marginals)

    @property
    def conditionals(self) -> dict[str, Symbolic]:
        """The posterior as a chain, each latent given those after it; or the full conditionals."""
        return self._symbolic(self.solution.conditionals)

    @property
    def predictive(self) -> Any:
        """The distribution of one more observation; a mapping by name if several are observed."""
        predictives = self._symbolic(self._offered.predictives)
        return (
            next(iter(predictives.values()), None)
            if len(self.solution.model.having("observed")) == 1
            else predictives
        )

    @property
    def derived(self) -> dict[str, Symbolic]:
        """The posterior of each abbreviation that has a closed form."""
        return self._symbolic(self._offered.derived)

    @property
    def updates(self) -> dict[str, Expr]:
        """The posterior's named quantities, each in terms of those before it."""
        return {u.symbol.name: self._export(u.value) for u in self.solution.updates}

    @property
    def statistics(self) -> dict[str, Expr]:
        """Each sufficient statistic with its sum over the rows."""
        pairs = self.solution.statistics.items()
        return {symbol.name: self._export(definition) for symbol, definition in pairs}

    @property
    def log_evidence(self) -> Expr | None:
        """The log marginal likelihood; None if the prior's normaliser is infinite or unknown."""
        evidence = self._offered.log_evidence
        return None if evidence is None else self._export(evidence)

    @property
    def factors(self) -> dict[str, Symbolic]:
        """Each latent's factor in a variational fit, given those after it in a joint one."""
        return self.conditionals if isinstance(self.solution, MeanField) else {}

    @property
    def elbo(self) -> Expr | None:
        """A variational fit's evidence lower bound, in the names of `updates`."""
        return self._export(self.solution.elbo) if isinstance(self.solution, MeanField) else None

    @cached_property
    def symbols(self) -> dict[str, Expr]:
        """The very symbols that the formulas hold, for `subs` and `limit`."""
        solution, model = self.solution, self.solution.model
        symbols = [
            *(v.symbol for v in model.variables.values()),
            *model.sizes,
            *solution.statistics,
        ]
        return {s.name: s for s in (*symbols, *(update.symbol for update in solution.updates))}

    @property
    def constants(self) -> tuple[str, ...]:
        """The names that the generated class takes."""
        return tuple(v.name for v in self.solution.model.having("constant"))

    @property
    def steps(self) -> tuple[Step, ...]:
        """The derivation as the rules recorded it. `show(steps=True)` prints it."""
        return self.solution.steps

    def show(self, steps: bool = False) -> str:
        """The formulas as plain text."""
        from .emit.text import page

        return page.show(self.solution, steps)

    def latex(
        self,
        steps: bool = False,
        standalone: bool = False,
        parts: Collection[str] | None = None,
        symbols: Mapping[str, str] | None = None,
        label_prefix: str | None = None,
        columns: int = 1,
    ) -> str:
        """The formulas as a fragment that needs only amsmath and amssymb, or as a document."""
        from .emit.latex import layout

        return layout.latex(
            self.solution,
            steps=steps,
            standalone=standalone,
            parts=parts,
            symbols=symbols,
            label_prefix=label_prefix,
            columns=columns,
        )

    @cached_property
    def source(self) -> Module:
        """The generated module, before formatting."""
        if isinstance(self.solution, Sweep):
            from .emit.code.sampler_code import sampler_module

            return sampler_module(self.solution, self.name)
        if isinstance(self.solution, MeanField):
            from .emit.code.fit_code import fit_module

            return fit_module(self.solution, self.name)
        if isinstance(self.solution, IndexedForm):
            from .emit.code.indexed_form_code import indexed_form_module

            return indexed_form_module(self.solution, self.name)
        from .emit.code.model_code import model_module

        return model_module(self.solution, self.name)

    def code(self) -> str:
        """The source of the model's module."""
        from .emit.code.package import formatted

        return formatted({self.module: self.source.source})[self.module]

    def compile(self) -> Any:
        """The generated class, without files. Its objects pickle."""
        from .emit.code.family_class import builtin_source
        from .emit.code.loader import load

        families = {snake_case(name): builtin_source(name) for name in sorted(self.source.families)}
        cls = getattr(load(self.source.source, families), self.name)
        if self.recipe:
            cls._recipe = self.recipe
        return cls

    def write(self, folder: str | os.PathLike[str]) -> None:
        """Write a package that needs only NumPy and SciPy, with the LaTeX in `latex/`."""
        from . import output

        output.write([self], Path(folder))

    def check(
        self,
        constants: Mapping[str, Any] | None = None,
        data: Mapping[str, Any] | None = None,
        random_state: int = 0,
    ) -> Report:
        """Check the generated code against Monte Carlo on the raw densities."""
        from . import verify  # slow to import, and seldom needed

        check = verify.check_sampler if isinstance(self.solution, Sweep) else verify.check
        if isinstance(self.solution, IndexedForm):
            check = verify.check_indexed_form
        if isinstance(self.solution, MeanField):
            check = verify.check_fit
        return check(self.solution, self.compile(), constants, data, random_state)

    def __repr__(self) -> str:
        return self.show().rstrip()

    def _repr_markdown_(self) -> str:
        from .emit.latex import layout

        return layout.notebook(self.solution)


def _class_name(solution: Solution, stem: str | None) -> str:
    """From the file's name, or else from the families of the priors and the likelihood."""
    groups = solution.model.draws_of("latent"), solution.model.draws_of("observed")
    names = ([call.family.name for draw in draws for call in draw.calls] for draws in groups)
    families = [name for group in names for name in dict.fromkeys(group)]
    name = camel_case(unicodedata.normalize("NFKC", stem or "")) or "".join(
        map(camel_case, filter(None, families))
    )
    return name if name.isidentifier() and not keyword.iskeyword(name) else f"Model{name}"
