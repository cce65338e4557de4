"""Binary formats: NumPy's .npy and Parquet."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from cyquest import UserError

from .. import lattice
from . import stated
from .lists import field_of_points, from_fields
from .record import Record, Written

_MAX_ENTRIES = lattice.MAX_POINTS * max(lattice.DIMENSIONS)


def read_npy(stream: BinaryIO) -> Iterator[Record]:
    """One matrix, or a stack of them in which rows of zeros pad the shorter ones."""
    npy = np.lib.format
    old = npy.read_magic(stream) == (1, 0)
    shape, fortran, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(
        stream
    )
    if dtype.kind not in "iuf":
        raise UserError(f"the array holds {dtype}, not numbers; save ragged lists as JSON Lines")
    if len(shape) not in (2, 3):
        raise UserError(f"the array has shape {shape}; it must be a matrix or a stack of them")
    if fortran and len(shape) == 3:
        raise UserError("the stack is in Fortran order; save np.ascontiguousarray of it")
    entries = math.prod(shape[-2:])
    if not 0 < entries <= _MAX_ENTRIES:
        raise UserError(
            f"a matrix of shape {shape[-2:]} is empty or past the limit of "
            f"{lattice.MAX_POINTS:,} points"
        )
    for index in range(math.prod(shape[:-2])):
        data = stream.read(entries * dtype.itemsize)
        if len(data) < entries * dtype.itemsize:
            raise UserError(f"the file is truncated in matrix {index}")
        matrix = np.frombuffer(data, dtype).reshape(shape[-2:], order="F" if fortran else "C")
        yield Record(f"matrix {index}", partial(Written, matrix))


def read_parquet(stream: BinaryIO) -> Iterator[Record]:
    """A polytope in each row of the column `vertices`, or one whose coordinates are columns."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    file = pq.ParquetFile(stream, buffer_size=2**16, pre_buffer=False)
    schema = file.schema_arrow
    if all(pa.types.is_integer(kind) or pa.types.is_floating(kind) for kind in schema.types):
        if file.metadata.num_rows > lattice.MAX_POINTS:
            raise UserError(f"the table is past the limit of {lattice.MAX_POINTS:,} points")
        table = file.read([name for name in schema.names if not name.startswith("__index_")])
        columns = table.to_pydict()
        fields = {name: columns.pop(name) for name in list(columns) if stated.field_name(name)}
        rows = list(zip(*columns.values(), strict=True))
        first = stated.in_fields({name: cells[0] for name, cells in fields.items() if cells})
        yield Record("the table", partial(Written, rows, stated=first))
        return
    names = [field_of_points(schema.names), *filter(stated.field_name, schema.names)]
    batches = file.iter_batches(1024, columns=names, use_threads=False)
    for index, row in enumerate(row for batch in batches for row in batch.to_struct_array()):
        yield Record(f"row {index}", partial(_row, row))


def _row(scalar: Any) -> Written:
    return from_fields(scalar.as_py())
