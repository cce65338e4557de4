"""Columns of arrays to and from Parquet."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cyquest.errors import DamagedFile, one_line
from cyquest.files import to_json
from cyquest.search.archive import Columns


def write(file: IO[bytes], chunks: Sequence[Columns]) -> None:
    """One table from chunks with the same columns, whose rows may differ in shape."""
    table = pa.table({name: _array([chunk[name] for chunk in chunks]) for name in chunks[0]})
    # Long integers, such as heights, compress twice as fast with like bytes side by side.
    long = [field.name for field in table.schema if field.type == pa.list_(pa.int64())]
    # Dictionaries and statistics on the wide columns would take most of the time.
    pq.write_table(
        table,
        file,
        compression="zstd",
        use_dictionary=False,
        column_encoding={f"{name}.list.element": "BYTE_STREAM_SPLIT" for name in long},
        write_statistics=["polytope"],
        write_page_checksum=True,
    )


def read_columns(
    paths: Sequence[Path], names: Sequence[str], polytope: int | None = None
) -> Columns:
    """Columns of numbers from several parts, and in `part` the one that each row came from."""
    pieces: dict[str, list[np.ndarray]] = {name: [] for name in [*names, "part"]}
    for number, path in enumerate(paths):
        with _opened(path) as file:
            if polytope is not None and not _may_hold(file, polytope):
                continue
            # Format 1 has no scores, and no target that would set them apart from the values.
            stored = {
                name: name
                if name in file.schema_arrow.names
                else name.replace("scores.", "values.", 1)
                for name in names
            }
            table = file.read(list({*stored.values(), "polytope"}), use_threads=False)
        rows = slice(None) if polytope is None else table["polytope"].to_numpy() == polytope
        for name in names:
            pieces[name].append(table[stored[name]].to_numpy()[rows])
        pieces["part"].append(np.full(table.num_rows, number, np.int32)[rows])
    return {name: np.concatenate(p) if p else np.empty(0, np.int64) for name, p in pieces.items()}


def read_table(path: Path) -> pa.Table:
    with _opened(path) as file:
        return file.read(use_threads=False)


def rows(table: pa.Table) -> Iterator[dict[str, Any]]:
    """The rows as plain lists and numbers. All at once, they would swamp the garbage collector."""
    columns = {name: _values(table[name].combine_chunks()) for name in table.column_names}
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            yield file
    except (pa.ArrowInvalid, OSError) as error:
        raise DamagedFile(f"{path} cannot be read: {one_line(error)}") from None


def _may_hold(file: pq.ParquetFile, polytope: int) -> bool:
    groups = (file.metadata.row_group(i) for i in range(file.num_row_groups))
    spans = (group.column(0).statistics for group in groups)
    return any(span is None or span.min <= polytope <= span.max for span in spans)


def _array(arrays: list[np.ndarray]) -> pa.Array:
    if any(array.dtype.kind not in "biuf" for array in arrays):
        # Integers past 64 bits, and ragged or other objects, are kept as JSON text.
        texts = [to_json(row).encode() for array in arrays for row in array]
        offsets = pa.py_buffer(_offsets(np.array([len(text) for text in texts])))
        return pa.StringArray.from_buffers(len(texts), offsets, pa.py_buffer(b"".join(texts)))
    if all(array.dtype == np.int16 and array.ndim == 3 for array in arrays):
        return _packed(arrays)
    column = _wrapped(np.concatenate([array.ravel() for array in arrays]))
    shapes = np.array([array.shape for array in arrays])
    for axis in range(shapes.shape[1] - 1, 0, -1):
        lengths = np.repeat(shapes[:, axis].astype(np.int32), shapes[:, :axis].prod(axis=1))
        column = pa.ListArray.from_arrays(_wrapped(_offsets(lengths)), column)
    return column


def _packed(arrays: list[np.ndarray]) -> pa.Array:
    """Each matrix as one cell of int16, its width first: nested lists take 40 times as long."""
    lengths = np.repeat([1 + a.shape[1] * a.shape[2] for a in arrays], [len(a) for a in arrays])
    data, first = np.empty(lengths.sum(), "<i2"), 0
    for array in arrays:
        n, height, width = array.shape
        cells = data[first : first + n * (1 + height * width)].reshape(n, 1 + height * width)
        cells[:, 0], cells[:, 1:] = width, array.reshape(n, height * width)
        first += cells.size
    buffers = [None, pa.py_buffer(_offsets(2 * lengths)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.binary(), len(lengths), buffers)


def _offsets(lengths: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def _wrapped(values: np.ndarray) -> pa.Array:
    # pa.array would import pandas, which takes longer than many a search.
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(data)])


def _values(column: pa.Array) -> Iterable[Any]:
    if pa.types.is_string(column.type):
        return map(json.loads, column.to_pylist())
    if pa.types.is_binary(column.type):
        cells = (np.frombuffer(cell, "<i2") for cell in column.to_pylist())
        return (cell[1:].reshape(-1, cell[0]).tolist() for cell in cells)
    flat, shape = column, [len(column)]
    while pa.types.is_list(flat.type) and len(flat):
        lengths = np.diff(flat.offsets.to_numpy())
        if (lengths != lengths[0]).any():
            break
        shape.append(lengths[0])
        flat = flat.flatten()
    if pa.types.is_list(flat.type):
        return column.to_pylist()
    # Rows of one shape convert many times faster through numpy.
    array = flat.to_numpy(zero_copy_only=False).reshape(shape)
    return array.tolist() if array.ndim == 1 else (row.tolist() for row in array)
