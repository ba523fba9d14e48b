"""Check generated code by Monte Carlo on the raw densities. Nothing here knows the derivation.

Each kind of result has its own check. For a flat model, `examples` invents constants and data,
`importance` samples the raw posterior, and `arguments` passes values to generated code. For any
model, flat or indexed, `designs` invents them, `forward` draws all the names in many replicates,
`states` scores those, and `keywords` passes them to generated code.
"""

from .closed_form import check
from .fits import check_fit
from .indexed_form import check_indexed_form
from .report import Report
from .samplers import check_sampler

__all__ = ["Report", "check", "check_fit", "check_indexed_form", "check_sampler"]
