"""dimod's files of quadratic, constrained and discrete models, checked before dimod loads them.

It trusts their indices and sizes, so a damaged one would crash the process.
"""

import io
import json
import zipfile
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from ..errors import InputError
from ..extras import require
from .text import MAX_BYTES

_INTEGER, _REAL = 2, 3


def _sound(condition: Any, what: str) -> None:
    if not np.all(condition):
        raise ValueError(f"its {what} are not as dimod writes them")


def _opened(content: bytes, magic: bytes) -> tuple[Any, io.BytesIO, Any]:
    """Return dimod's readers of sections, the stream after the header, and the header."""
    view, stream = require("dimod.serialization.fileview"), io.BytesIO(content)
    header = view.read_header(stream, magic)
    _sound(header.data.get("itype", "int32") == "int32", "indices")
    _sound(header.data.get("dtype", "float64") in ("float32", "float64"), "numbers")
    return view, stream, header


def _archive(stream: io.BytesIO) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(stream)
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise InputError(f"it holds more than the limit of {MAX_BYTES:,} bytes.")
    return archive


def _types(view: Any, stream: io.BytesIO, n: int, dtype: str = "float64") -> Any:
    _sound(n >= 0, "counts")
    entry = [("type", "i1"), ("lower", dtype), ("upper", dtype)]
    variables = np.frombuffer(view.VartypesSection.load(stream), entry, n)
    types = variables["type"]
    _sound(
        (types >= 0) & (types <= _REAL) & (variables["lower"] <= variables["upper"]), "variables"
    )
    return types


def _check_pairs(later: Any, earlier: Any, types: Any) -> None:
    """Check that the pairs are one triangle in order, with no square of a bit or a spin."""
    _sound((earlier >= 0) & (earlier <= later) & (later < len(types)), "products")
    _sound(np.diff(later.astype(np.int64) * len(types) + earlier) > 0, "products")
    _sound(types[later[later == earlier]] >= _INTEGER, "squares")


def check_quadratic(content: bytes) -> None:
    view, stream, header = _opened(content, b"DIMODQM")
    n, dtype = header.data["shape"][0], header.data["dtype"]
    types = _types(view, stream, n, dtype)
    view.OffsetSection.load(stream, dtype=dtype)
    _sound(len(view.LinearSection.load(stream, dtype=dtype, num_variables=n)) == n, "biases")
    for unit in range(n):
        count, data = view.NeighborhoodSection.load(stream)
        _sound(count >= 0, "counts")
        others = np.frombuffer(data, [("unit", "i4"), ("bias", dtype)], count)["unit"]
        _check_pairs(np.full(count, unit), others, types)


def _check_expression(content: bytes, types: Any) -> None:
    view, stream, header = _opened(content, b"DIMODEXPR")
    n, pairs = header.data["shape"]
    _sound(min(n, pairs) >= 0 and header.data["dtype"] == "float64", "counts")
    units = np.frombuffer(view.IndicesSection.load(stream), "i4", n)
    _sound((units >= 0) & (units < len(types)) & (len(np.unique(units)) == n), "indices")
    view.OffsetSection.load(stream, dtype=np.float64)
    _sound(len(view.LinearSection.load(stream, dtype=np.float64, num_variables=n)) == n, "biases")
    entry = [("u", "i4"), ("v", "i4"), ("bias", "f8")]
    products = np.frombuffer(view.QuadraticSection.load(stream), entry, pairs)
    _check_pairs(products["u"], products["v"], types[units])


def _folder(member: zipfile.ZipInfo) -> str:
    """Return the JSON label of the constraint that a member belongs to, or ""."""
    start, _, rest = member.orig_filename.partition("/")
    return rest.rpartition("/")[0] if start == "constraints" else ""


def _with_folders(content: bytes, folders: dict[str, str]) -> bytes:
    """Rename constraints' folders: dimod names them by label, and cannot load one with a slash.

    On Windows, zipfile also makes a slash of each backslash in a name.
    """
    _, stream, _ = _opened(content, b"DIMODCQM")
    copy = io.BytesIO(content[: stream.tell()])
    with _archive(stream) as old, zipfile.ZipFile(copy, "a") as new:
        for member in old.infolist():
            renamed = zipfile.ZipInfo(member.filename)
            if folder := _folder(member):
                part = member.filename.rpartition("/")[2]
                renamed.filename = f"constraints/{folders[folder]}/{part}"
            new.writestr(renamed, old.read(member))
    return copy.getvalue()


def constrained_bytes(model: Any) -> bytes:
    """Serialise a model, which may relabel it. A slash becomes JSON's escape, which dimod loads."""
    serialize, labels = require("dimod.variables").serialize_variable, list(model.constraints)
    texts = [json.dumps(serialize(label)).replace("/", r"\u002f") for label in labels]
    if escaped := any("\\" in text for text in texts):
        model.relabel_constraints({label: k for k, label in enumerate(labels)})
    with model.to_file() as stream:
        content = stream.read()
    return _with_folders(content, {str(k): t for k, t in enumerate(texts)}) if escaped else content


def load_constrained(
    content: bytes, check_old: Callable[[bytes], object]
) -> tuple[Any, list[Hashable]]:
    """Return a model and its constraints' labels in order: dimod's order varies by process.

    Before version 2 each part was a model's own file, which `check_old` checks.
    """
    view, stream, header = _opened(content, b"DIMODCQM")
    with _archive(stream) as archive:
        sides = [member for member in archive.infolist() if member.filename.endswith("/lhs")]
        if header.version >= (2, 0):
            types = _types(view, io.BytesIO(archive.read("varinfo")), header.data["num_variables"])
        for part in map(archive.read, [archive.getinfo("objective"), *sides]):
            check_old(part) if header.version < (2, 0) else _check_expression(part, types)
    deserialize = require("dimod.variables").deserialize_variable
    folders = list(map(_folder, sides))
    labels = [deserialize(json.loads(folder)) for folder in folders]
    if awkward := any("/" in folder or "\\" in folder for folder in folders):
        content = _with_folders(content, {folder: str(k) for k, folder in enumerate(folders)})
    model = require("dimod").CQM.from_file(content)
    if awkward:
        model.relabel_constraints(dict(enumerate(labels)))
    return model, labels


def check_discrete(content: bytes) -> None:
    _, stream, _ = _opened(content, b"DIMODDQM")
    stream.seek(8, io.SEEK_CUR)  # The mark and the length of a NumPy archive.
    start = stream.tell()
    _archive(stream)
    stream.seek(start)
    with np.load(stream, allow_pickle=False) as arrays:
        ends = np.append(arrays["case_starts"], len(arrays["linear_biases"])).astype(np.int64)
        cases = arrays["quadratic_row_indices"], arrays["quadratic_col_indices"]
    _sound(ends[0] == 0 and (np.diff(ends) > 0).all(), "cases")
    _sound(np.not_equal(*(np.searchsorted(ends, each, "right") for each in cases)), "products")
