"""Reading tables, arrays, image folders and tensorflow-datasets, and writing tables."""

from aezoo.training.data.dataset import Data
from aezoo.training.data.fingerprints import fingerprint
from aezoo.training.data.groups import find_groups
from aezoo.training.data.reading import read_data
from aezoo.training.data.writing import write_table

__all__ = ["Data", "find_groups", "fingerprint", "read_data", "write_table"]
