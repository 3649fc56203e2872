"""Runs in each Beam worker that the tests start. Prism 2.79 panics if two of them number their metrics alike."""

import os

from apache_beam.runners.worker import sdk_worker

sdk_worker.SHORT_ID_CACHE._last_short_id = os.getpid() << 20
