"""Columns of arrays to and from Parquet."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic_core import from_json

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


def read_columns(paths: Sequence[Path], names: Sequence[str]) -> Columns:
    """Columns of numbers from several parts, and in `part` the one that each row came from."""
    pieces: dict[str, list[np.ndarray]] = {name: [] for name in [*names, "part"]}
    for number, path in enumerate(paths):
        table = read_table(path, names)
        for name, column in arrays(table).items():
            pieces[name].append(_numbers(column))
        pieces["part"].append(np.full(table.num_rows, number, np.int32))
    return {name: np.concatenate(p) if p else np.empty(0, np.int64) for name, p in pieces.items()}


def read_table(path: Path, names: Sequence[str] | None = None) -> pa.Table:
    """A part, or some of its columns."""
    with _opened(path) as file:
        if names is None:
            return file.read(use_threads=False)
        if missing := [name for name in names if name not in file.schema_arrow.names]:
            raise DamagedFile(f"{path} lacks the column '{missing[0]}'")
        return file.read(list(names), use_threads=False)


class Layout(NamedTuple):
    """What a part's footer says: its least and largest polytope, its columns and its size."""

    first: int
    last: int
    schema: pa.Schema
    bytes_a_row: float


def layout(path: Path) -> Layout:
    with _opened(path) as file:
        groups = [file.metadata.row_group(i) for i in range(file.num_row_groups)]
        spans = [group.column(0).statistics for group in groups]
        known = spans and all(span is not None and span.has_min_max for span in spans)
        first = min(span.min for span in spans) if known else 0
        last = max(span.max for span in spans) if known else sys.maxsize
        size = sum(group.total_byte_size for group in groups) / max(1, file.metadata.num_rows)
        return Layout(first, last, file.schema_arrow, size)


def stored_names(path: Path, names: Sequence[str]) -> list[str]:
    """The columns that stand for `names` in a part. Format 1 has values in place of scores."""
    if not any(name.startswith("scores.") for name in names):
        return list(names)
    present = layout(path).schema.names
    return [name if name in present else name.replace("scores.", "values.", 1) for name in names]


def take(table: pa.Table, rows: np.ndarray) -> pa.Table:
    if len(rows) and (np.diff(rows) == 1).all() and len(rows) > table.num_rows // 8:
        # A short slice would keep the whole table in memory.
        return table.slice(int(rows[0]), len(rows))
    return table.take(_wrapped(np.ascontiguousarray(rows)))


def cells(column: pa.Array) -> np.ndarray:
    """A column as an array: of numbers where its rows have one shape, and otherwise of objects."""
    if pa.types.is_string(column.type):
        return _objects(from_json(f"[{','.join(column.to_pylist())}]"))
    if pa.types.is_binary(column.type):
        return _unpacked(column)
    flat, shape = column, [len(column)]
    while pa.types.is_list(flat.type):
        offsets = _numbers(flat.offsets)
        lengths = np.diff(offsets)
        if not len(flat) or (lengths != lengths[0]).any():
            return _objects(column.to_pylist())
        shape.append(lengths[0])
        flat = flat.values[offsets[0] : offsets[-1]]
    return _numbers(flat).reshape(shape)


def arrays(table: pa.Table) -> dict[str, pa.Array]:
    """The columns, each in one piece."""
    pairs = zip(table.column_names, table.columns, strict=True)
    return {name: c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for name, c in pairs}


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            yield file
    except (pa.ArrowInvalid, OSError) as error:
        raise DamagedFile(f"{path} cannot be read: {one_line(error)}") from None


def _array(chunks: list[np.ndarray]) -> pa.Array:
    kinds = {(array.dtype.kind, array.ndim) for array in chunks}
    if any(kind not in "biuf" for kind, _ in kinds) or len({ndim for _, ndim in kinds}) > 1:
        # Integers past 64 bits, and ragged or other objects, are kept as JSON text.
        texts = [to_json(row).encode() for array in chunks for row in array]
        offsets = pa.py_buffer(_offsets(np.array([len(text) for text in texts])))
        return pa.StringArray.from_buffers(len(texts), offsets, pa.py_buffer(b"".join(texts)))
    if all(array.dtype == np.int16 and array.ndim == 3 for array in chunks):
        return _packed(chunks)
    column = _wrapped(np.concatenate([array.ravel() for array in chunks]))
    shapes = np.array([array.shape for array in chunks])
    for axis in range(shapes.shape[1] - 1, 0, -1):
        lengths = np.repeat(shapes[:, axis].astype(np.int32), shapes[:, :axis].prod(axis=1))
        column = pa.ListArray.from_arrays(_wrapped(_offsets(lengths)), column)
    return column


def _packed(chunks: list[np.ndarray]) -> pa.Array:
    """Each matrix as one cell of int16, its width first: nested lists take 40 times as long."""
    lengths = np.repeat([1 + a.shape[1] * a.shape[2] for a in chunks], [len(a) for a in chunks])
    data, first = np.empty(lengths.sum(), "<i2"), 0
    for array in chunks:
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


def _numbers(column: pa.Array) -> np.ndarray:
    """The inverse of `_wrapped`; `to_numpy` too would import pandas."""
    data, start = column.buffers()[1] or b"", column.offset
    if pa.types.is_boolean(column.type):
        flags = np.unpackbits(np.frombuffer(data, np.uint8), bitorder="little").view(bool)
        return flags[start : start + len(column)]
    kind = np.dtype(column.type.to_pandas_dtype())
    return np.frombuffer(data, kind, len(column), start * kind.itemsize)


def _unpacked(column: pa.Array) -> np.ndarray:
    """The inverse of `_packed`."""
    _, offsets, data = column.buffers()
    ends = np.frombuffer(offsets, np.int32, len(column) + 1, 4 * column.offset) // 2
    numbers, lengths = np.frombuffer(data, "<i2", ends[-1]), np.diff(ends)
    widths = numbers[ends[:-1]]
    if len(column) and widths[0] and (lengths == lengths[0]).all() and (widths == widths[0]).all():
        matrices = numbers[ends[0] :].reshape(len(column), -1)[:, 1:]
        return matrices.reshape(len(column), (lengths[0] - 1) // widths[0], widths[0])
    return _objects(
        numbers[start + 1 : end].reshape(-1, width or 1).tolist()
        for start, end, width in zip(ends[:-1], ends[1:], widths, strict=True)
    )


def _objects(values: Iterable[Any]) -> np.ndarray:
    return np.fromiter(values, object)
