"""The name by which the pipeline knows a table's sorter."""

from catchsort.sorting.outputs.base import Outputs
from catchsort.sorting.table import TableSorter


class Lamps(TableSorter):
    def __init__(self, table: TableSorter, outputs: Outputs | None) -> None:
        super().__init__(table._lanes, outputs)
        self.table = self
