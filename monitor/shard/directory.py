"""Finds the streams of a batch by the bytes of their names, without an object for each."""

from itertools import compress

import numpy as np

from monitor.engine.admission import with_numbers
from monitor.engine.batch import Batch, Names
from monitor.engine.catalog import Catalog
from monitor.ingest.keys import Keys, KeyTable


class Directory:
    """A cache of the catalog's `admitting`, so a node that starts without it gets the same results."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._forget()

    def _forget(self) -> None:
        self._revision = self._catalog.revision
        self._table = KeyTable(lambda key: self._catalog.admitting[key.decode()])

    def numbered(self, batch: Batch) -> Batch:
        """What `admission.numbered` gives."""
        if self._revision != self._catalog.revision:
            self._forget()
        names = Names.of(batch.names)
        starts, stops = names.spans()
        known, rest = self._table.find(Keys(names.text, starts, stops)), []
        if len(missing := np.flatnonzero(known < 0)):
            others = list(names.pick(missing))
            admitted = np.fromiter(map(self._catalog.admitting.__contains__, others), np.bool_, len(others))
            new, rest = missing[admitted], list(compress(others, ~admitted))
            known[new] = self._table.numbers(Keys(names.text, starts[new], stops[new]))
        return with_numbers(batch, known.astype(np.int32), rest)
