"""Record pipelines that never lose a record and never stall on one. docs/python.md is the manual."""

from importlib.metadata import version

from bycatch._native import FatalError
from bycatch.composer import Composer, Result, Tagged
from bycatch.errors import Category, Retry
from bycatch.failure import Failure, SerializableException
from bycatch.pipeline import Pipeline
from bycatch.steps import Steps

__version__ = version("bycatch")
__all__ = [
    "Category",
    "Composer",
    "Failure",
    "FatalError",
    "Pipeline",
    "Result",
    "Retry",
    "SerializableException",
    "Steps",
    "Tagged",
]
