"""A reference made ready to judge with: studied, its noise measured, and its strength known."""

import statistics
from dataclasses import replace

from torch import Tensor

from ..common.errors import UsageError
from ..common.tensors import byte_count, count_not_finite, is_real_valued, largest_magnitude
from ..numerics.bounds import FixedBound, Noise
from ..numerics.operators import SCATTERS
from ..numerics.rounding import TF32_EVERYWHERE, Tf32
from .cases import CaseFactory
from .expectation import Expectation, Tolerances
from .graph import FlatGraph, export_graph
from .model import ReferenceModel
from .strength import find_strength
from .weight_variation import WeightVariation

_FEW_ELEMENTS = 256
_WILD = 1e12


class CalibratedReference:
    def __init__(self, reference: ReferenceModel, is_flat: bool) -> None:
        self.reference = reference
        self.options = options = reference.code.options
        explicit = is_flat or options.explicit_state
        self.variation = WeightVariation(reference.model) if explicit else None
        self.cases = CaseFactory(reference.code, self.variation)
        self.usual_name = f"seed-{options.seed}"
        self.graph: FlatGraph | None = None
        if is_flat:
            self.graph = export_graph(reference, self.cases.make(self.usual_name))
        self.begin()
        reference.study(self.cases.make(self.usual_name))
        self.cases.longest_sum = reference.survey.longest_sum
        if reference.tf32 != Tf32() and reference.survey.has_matrix_products:
            # TF32 in one product hides it in the others on most inputs, so it is admitted on all.
            self.options = options = replace(options, allow_tf32=True)
        self.tolerances = Tolerances(
            TF32_EVERYWHERE if options.allow_tf32 else reference.tf32,
            FixedBound.chosen(options.tolerance, options.precision, options.atol, options.rtol),
        )
        self.widths: dict[str, float] = {}
        self._calibrate()
        self.strength = find_strength(self.expect, options.seed)

    def expect(self, name: str) -> Expectation:
        return Expectation(self.reference, self.tolerances, self.cases.make(name))

    def has_new_nans(self, tensors: dict[str, Tensor]) -> bool:
        """Whether more elements are NaN or infinite than for the usual inputs."""
        return sum(map(count_not_finite, tensors.values())) > self._not_finite

    def has_wild_values(self, tensors: dict[str, Tensor]) -> bool:
        """Whether any are NaN, infinite, or out of all proportion to the usual ones."""
        scales = self.tolerances.scales
        return self.has_new_nans(tensors) or any(
            largest_magnitude(tensor) > _WILD * scales.get(path, 1)
            for path, tensor in tensors.items()
        )

    def begin(self) -> None:
        """Undoes whatever the last candidate's checks left behind."""
        self.restore_weights()
        self.reference.reported_buffers = self.graph.updated_buffers if self.graph else []
        self.cases.signs_allowed = True

    def restore_weights(self) -> None:
        self.reference.reset()
        if self.variation:
            self.reference.load_weights(self.variation.originals)

    def _calibrate(self) -> None:
        usual = self.expect(self.usual_name)
        tensors = usual.outputs.tensors
        if not tensors:
            raise UsageError("the reference returns no values, and writes no input")
        self.cases.validate_dimensions(usual.case)
        self.edge_names = self.cases.edge_names(
            usual.case,
            # A spike would be all that the statistics of a random result see.
            with_spikes=not self.reference.is_random,
            with_equal_indices=not self.reference.survey.names & SCATTERS,
        )
        self.forms = usual.outputs.forms
        self.input_bytes = byte_count(usual.case.tensors)
        self.output_bytes = byte_count(list(tensors.values()))
        self._not_finite = sum(map(count_not_finite, tensors.values()))
        self.has_indices = not all(map(is_real_valued, tensors.values()))
        # A few elements say little about the noise, so they get more runs.
        for _ in range(3 if any(t.numel() < _FEW_ELEMENTS for t in tensors.values()) else 2):
            usual.measure_noise(by_element=False)
        for path in tensors:
            bound = usual.bound(path)
            self.tolerances.scales[path] = bound.scale
            self.tolerances.noises[path] = _typical(bound.observations)
            self.widths[path] = bound.width(self.tolerances.noises[path])


def _typical(observations: list[Noise]) -> Noise:
    """The largest noise, short of a run in which a comparison flipped and moved whole rows."""
    if not observations:
        return Noise()
    middle = statistics.median(noise.rms for noise in observations)
    typical = Noise()
    for noise in observations:
        if noise.rms <= 100 * middle or not middle:
            typical = typical.join(noise)
    return typical
