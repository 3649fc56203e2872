"""A Python function as a step, and the methods that both composers share."""

import copy
import dataclasses
import functools
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from bycatch import _native, errors
from bycatch.failure import Failure, Formatter, time_of

Hook = Callable[[], object]
HOOKS = ("setup", "start_bundle", "finish_bundle", "teardown")
# Called while elements wait for a retry. It may add to the lists that are being run, and says whether it has.
More = Callable[[], bool]


def no_more() -> bool:
    return False


@dataclass(frozen=True)
class Settings:
    """What a composer gives to each step that is added."""

    retry: errors.Retry = field(default_factory=errors.Retry)
    rules: errors.Rules = field(default_factory=dict)
    input_formatter: Formatter | None = None
    origin_formatter: Formatter | None = None
    tracks_origin: bool = True
    encodes: bool = True
    # Batches are small and more will come, so a short run of failures may be an outage.
    expects_more: bool = False
    failure_class: type[Failure] = Failure


class Dead(NamedTuple):
    element: Any
    carrier: Any
    exception: Exception
    category: str
    reason: str
    retry_count: int
    first_seen_at: int


class Outcome(NamedTuple):
    """Each output has the carrier of the element that it came from."""

    outputs: list[Any]
    carriers: list[Any]
    specials: list[tuple[Any, Any]]
    dead: list[Dead]


@dataclass
class FunctionStep:
    name: str
    kind: _native.Kind
    function: Callable[..., Any]
    settings: Settings
    hooks: dict[str, Hook | None]
    # Beam's, for the step's input and for the origin.
    coders: tuple[Any, Any] = (None, None)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_runner"}

    @functools.cached_property
    def _runner(self) -> _native.Function:
        return _native.Function(
            self.name, self.kind, self.settings.expects_more, *dataclasses.astuple(self.settings.retry)
        )

    def call_hook(self, name: str) -> Any:
        hook = self.hooks.get(name)
        return hook() if hook else None

    def run(
        self,
        call: Callable[[Any], Any],
        elements: list[Any],
        carriers: list[Any],
        specials: tuple[type, ...] = (),
        more: More = no_more,
    ) -> Outcome:
        """Outputs of the `specials` are set apart."""
        describe = functools.partial(errors.describe, self.settings.rules)
        try:
            outputs, carried, apart, dead = self._runner.run(call, describe, specials, elements, carriers, more)
        except BaseException:
            vars(self).pop("_runner", None)
            raise
        return Outcome(outputs, carried, apart, [Dead(*each) for each in dead])

    def with_arguments(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Callable[[Any], Any]:
        return (lambda element: self.function(element, *args, **kwargs)) if args or kwargs else self.function

    def failure_of(self, dead: Dead, origin: Any, position: int) -> Failure:
        settings = self.settings
        failure = settings.failure_class.from_exception(
            self.name, dead.element, dead.exception, settings.input_formatter
        )
        failure.category, failure.reason, failure.retry_count = dead.category, dead.reason, dead.retry_count
        failure.first_seen_at = time_of(dead.first_seen_at)
        failure.position = position
        if settings.tracks_origin:
            failure._set_origin(origin, settings.origin_formatter)
        if settings.encodes:
            failure._set_bytes(dead.element, origin, self.coders, settings.input_formatter or settings.origin_formatter)
        return failure


class BaseComposer(ABC):
    """Each method returns a new composer, and leaves this one as it is.

    A step's further arguments go to its function, except these keywords: `retry` and `errors`, which replace and extend
    those of the composer, and the hooks `setup_action`, `start_bundle_action`, `finish_bundle_action` and
    `teardown_action`.
    """

    _settings = Settings()
    _names: tuple[str, ...] = ()

    def map(self, name: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Self:
        return self._then(self._step(name, _native.Kind.MAP, function, kwargs), args, kwargs)

    def flat_map(self, name: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Self:
        """If the function yields and then raises, nothing that it yielded goes on."""
        return self._then(self._step(name, _native.Kind.FLAT_MAP, function, kwargs), args, kwargs)

    def filter(self, name: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Self:
        return self._then(self._step(name, _native.Kind.FILTER, function, kwargs), args, kwargs)

    def with_retry(self, retry: errors.Retry) -> Self:
        if not isinstance(retry, errors.Retry):
            raise TypeError("`retry` takes a bycatch.Retry; bind a function's own `retry` with functools.partial")
        return self._with(retry=retry)

    def with_errors(self, rules: errors.Rules) -> Self:
        """Gives these classes, and their subclasses, a category in the steps that follow."""
        return self._with(rules={**self._settings.rules, **errors.checked(rules)})

    def with_formatter(self, formatter: Formatter) -> Self:
        """Failures of the steps that follow show their elements only through this, and keep no bytes of them."""
        return self._with(input_formatter=formatter, origin_formatter=formatter)

    def _with(self, **changes: Any) -> Self:
        changed = copy.copy(self)
        changed._settings = dataclasses.replace(self._settings, **changes)
        return changed

    def _step(
        self, name: str, kind: _native.Kind, function: Callable[..., Any], kwargs: dict[str, Any]
    ) -> FunctionStep:
        """Takes its own keywords out of `kwargs`."""
        if not isinstance(name, str) or not callable(function):
            raise TypeError("a step takes a name, and then a function")
        if not name or name in self._names:
            raise ValueError(f"each step needs a name of its own, which {name!r} is not")
        if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("a step's function cannot be `async`")
        settings = self._take_policies(kwargs)._settings
        hooks = {hook: kwargs.pop(f"{hook}_action", None) for hook in HOOKS}
        return FunctionStep(name, kind, function, settings, hooks)

    def _take_policies(self, kwargs: dict[str, Any]) -> BaseComposer:
        composer = self.with_retry(kwargs.pop("retry")) if "retry" in kwargs else self
        return composer.with_errors(kwargs.pop("errors", {}))

    @abstractmethod
    def _then(self, step: FunctionStep, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Self: ...
