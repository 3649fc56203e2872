"""Bycatch's steps and dead letters as Beam transforms. docs/beam.md is the manual."""

from bycatch.beam.batching import FAILURE_COUNTERS
from bycatch.beam.composer import Composer
from bycatch.beam.failures import BIGQUERY_SCHEMA, ByCategory, ErrorHandler, WriteToStore
from bycatch.beam.steps import Steps

__all__ = ["BIGQUERY_SCHEMA", "FAILURE_COUNTERS", "ByCategory", "Composer", "ErrorHandler", "Steps", "WriteToStore"]
