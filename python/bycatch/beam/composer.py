"""Python functions and DoFns as steps on a PCollection."""

import copy
from typing import Any, Self

import apache_beam as beam
from apache_beam.internal import pickler
from apache_beam.runners.common import DoFnSignature
from apache_beam.typehints import typehints

from bycatch._native import Kind
from bycatch.beam.batching import FAILURE_COUNTERS, in_batches
from bycatch.beam.fusion import Fused, Tracked, origin_of, value_of
from bycatch.beam.guard import Guard, guarded
from bycatch.beam.places import AfterDoFn, AfterFunction, Place
from bycatch.functions import BaseComposer, FunctionStep, Settings


def output_type_of(par_do: beam.ParDo, input_type: Any) -> Any:
    """As Beam would have it, were the ParDo applied by itself."""
    hints = par_do.get_type_hints()
    declared = hints.simple_output_type(par_do.label)
    if declared in (None, typehints.Any):
        return typehints.normalize(par_do.infer_output_type(input_type))
    wanted = hints.input_types[0][0] if hints.input_types and hints.input_types[0] else typehints.Any
    return typehints.bind_type_variables(
        declared, typehints.match_type_variables(wanted, input_type) or {"*": typehints.Any}
    )


def checked_pair(value: Any) -> Any:
    _key, _value = value
    return value


def keyed(element: Any) -> tuple[Any, Any]:
    key, _ = value_of(element)
    return key, Tracked(origin_of(element), value_of(element))


class Composer(BaseComposer):
    """A step's name is its label. Its further arguments may be side inputs."""

    _counters = FAILURE_COUNTERS
    _settings = Settings(expects_more=True)

    def __init__(self, inputs: beam.PCollection) -> None:
        self._place = Place(inputs, inputs.producer.full_label + (f".{inputs.tag}" if inputs.tag else ""))
        self._origin_type = inputs.element_type

    @classmethod
    def of(cls, inputs: beam.PCollection) -> Self:
        return cls(inputs)

    @property
    def outputs(self) -> beam.PCollection:
        return self._place.bare

    @property
    def failures(self) -> beam.PCollection:
        """Of all steps so far."""
        return self._place.failures

    def tagged(self, tag: str) -> beam.PCollection:
        """What any step so far gave as `beam.TaggedOutput(tag, ...)`."""
        return self._place.tagged(tag)

    def apply(self, name: str, transform: Any, /, *args: Any, **kwargs: Any) -> Self:
        """Takes a DoFn, or a ParDo such as `beam.Map(...)`."""
        transform = getattr(transform, "_do_transform", transform)
        if not isinstance(transform, beam.DoFn | beam.ParDo):
            raise TypeError("`apply` takes a DoFn or a ParDo")
        step = self._prepared(self._step(name, Kind.FLAT_MAP, value_of, kwargs))
        if any(step.hooks.values()):
            raise TypeError("a DoFn has its own methods in place of hooks")
        par_do = transform if isinstance(transform, beam.ParDo) else beam.ParDo(transform, *args, **kwargs)
        signature = DoFnSignature(par_do.fn)
        if par_do.fn._process_batch_defined or par_do.fn._process_yields_batches or signature.is_splittable_dofn():
            raise TypeError("`apply` cannot undo the work on one element of a batched or a splittable DoFn")

        place, input_type = self._place, self._place.element_type
        is_tracked = step.settings.tracks_origin
        # Beam itself reads the key of these.
        is_keyed = is_tracked and (
            signature.is_stateful_dofn() or beam.DoFn.KeyParam in signature.process_method.defaults
        )
        if is_keyed:
            place = self.map(f"Key of {name}", checked_pair)._place
            key_type = (getattr(input_type, "tuple_types", None) or [Any])[0]
            inputs = place.tracked | f"Keyed for {name}" >> beam.Map(keyed).with_output_types(
                typehints.KV[key_type, Any]
            )
        else:
            inputs = place.tracked if is_tracked else place.bare
        side_args, side_kwargs = par_do.raw_side_inputs
        guarding = beam.ParDo(guarded(par_do.fn, Guard(step, is_keyed, self._counters)), *side_args, **side_kwargs)
        guarding._type_hints = type(par_do.get_type_hints()).empty().with_output_types(Any)
        guarding._resource_hints = par_do.get_resource_hints()
        outputs = inputs | name >> guarding.with_outputs()
        return self._moved_to(AfterDoFn(outputs, step, output_type_of(par_do, input_type), place))

    def _then(self, step: FunctionStep, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Self:
        place = self._place
        if isinstance(place, AfterFunction) and place.fused.steps[-1].name == place.label and not (args or kwargs):
            fused, outputs = place.fused, place.outputs
        else:
            inputs = place.tracked if step.settings.tracks_origin else place.bare
            takes_tracked = step.settings.tracks_origin and type(place) is not Place
            work = Fused(len(args), takes_tracked, inputs.windowing.windowfn, self._counters)
            par_do = in_batches(work, inputs, Fused.keywords_of(args, kwargs))
            # The ParDo has a copy of its DoFn, which it pickles only when the pipeline is run.
            fused, outputs = par_do.fn.work, inputs | step.name >> par_do.with_outputs()
        # A copy, as Beam takes one: the function keeps what its variables hold now.
        fused.steps.append(pickler.loads(pickler.dumps(self._prepared(step))))
        return self._moved_to(AfterFunction(fused, outputs, step.name, place))

    def _prepared(self, step: FunctionStep) -> FunctionStep:
        coder_of = beam.coders.registry.get_coder
        step.coders = coder_of(self._place.element_type or Any), coder_of(self._origin_type or Any)
        return step

    def _moved_to(self, place: Place) -> Self:
        longer = copy.copy(self)
        longer._place = place
        longer._names += (place.label,)
        return longer
