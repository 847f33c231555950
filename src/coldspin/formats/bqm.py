"""dimod's files: the binary form of any model, and the JSON form of a BinaryQuadraticModel.

dimod trusts the indices in them, and would crash on a damaged file, so they are checked first.
"""

import io
import json
import struct
import zipfile
import zlib
from typing import Any

import numpy as np

from ..checks import printable, shown
from ..errors import InputError
from ..expression.graph import Graph
from ..extras import require
from ..problem import Problem
from ..problem.problem import read_model, write_model
from .cqm import check_discrete, check_quadratic, constrained_bytes, load_constrained
from .output import Output, check_floats, pairwise
from .rounding import is_rounded, refusal
from .text import Text, read_json

_MAGIC = b"DIMODBQM"
_DAMAGE = ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RuntimeError
_BAD_BYTES = struct.error, zipfile.BadZipFile, zlib.error, EOFError, OSError, MemoryError


def read_bqm(text: Text, maximize: bool) -> Problem:
    dimod, content, order = require("dimod"), text.read_bytes(), list[Any]()
    try:
        if content.startswith(b"DIMODCQM"):
            model, order = load_constrained(content, _quadratic)
        elif content.startswith(b"DIMODDQM"):
            check_discrete(content)
            model = dimod.DQM.from_file(content)
        elif content.startswith(b"DIMOD"):
            model = _quadratic(content)
        else:
            model = _from_json(content)
    except InputError:
        raise
    except (*_DAMAGE, *_BAD_BYTES) as error:
        cause = printable(repr(error)[:200])
        wanted = "model as dimod's to_file() or to_serializable() gives one"
        raise InputError(f"it is no {wanted}, or it is damaged: {cause}.") from None
    return read_model(model, maximize, order)


def _quadratic(content: bytes) -> Any:
    if content.startswith(_MAGIC):
        return _binary(content)
    check_quadratic(content)
    return require("dimod").QM.from_file(content)


def _from_json(content: bytes) -> Any:
    stored = read_json(content)
    if not isinstance(stored, dict) or "linear_biases" not in stored:
        found = f"the keys {shown(list(stored))}" if isinstance(stored, dict) else shown(stored)
        raise InputError(
            "it is no BinaryQuadraticModel as dimod's to_serializable() gives one, with the keys "
            f"variable_labels, linear_biases, quadratic_head and so on. It holds {found}."
        )
    n = len(stored["linear_biases"])
    ends = np.array([stored["quadratic_head"], stored["quadratic_tail"]])
    if ends.size and not (ends.dtype.kind == "i" and 0 <= ends.min() <= ends.max() < n):
        raise ValueError("an index is out of range")
    declared = stored.get("num_variables", n), stored.get("num_interactions", ends.shape[1])
    if declared != (n, ends.shape[1]):
        raise ValueError(f"it declares {declared} variables and pairs, and has {n, ends.shape[1]}")
    biases = [*stored["linear_biases"], *stored["quadratic_biases"], stored["offset"]]
    for bias in (bias for bias in biases if type(bias) is int and is_rounded(bias)):
        line = 1 + content.count(b"\n", 0, content.find(b"%d" % bias))
        raise refusal(bias, line, "dimod's model")
    deserialize = require("dimod.variables").deserialize_variable
    labels = [deserialize(label) for label in stored["variable_labels"]]
    return require("dimod").BQM.from_serializable(stored | {"variable_labels": labels})


def _binary(content: bytes) -> Any:
    stream = io.BytesIO(content)
    header = require("dimod.serialization.fileview").read_header(stream, _MAGIC).data
    (n, pairs), real = header["shape"], np.dtype(header["dtype"])
    if real.kind != "f" or header["itype"] != "int32" or min(n, pairs) < 0:
        raise ValueError("its header is not one that dimod writes")
    first = stream.tell() + real.itemsize
    linear = np.frombuffer(content, [("start", header["ntype"]), ("bias", real)], n, first)
    entry = [("unit", header["itype"]), ("bias", real)]
    others = np.frombuffer(content, entry, 2 * pairs, first + linear.nbytes)["unit"]
    owners = np.append(linear["start"], 2 * pairs).astype(np.int64)
    if owners[0] or (np.diff(owners) < 0).any():
        raise ValueError("its rows are out of order")
    owners = np.repeat(np.arange(n), np.diff(owners))
    forward, backward = owners * n + others, others.astype(np.int64) * n + owners
    sound = (others >= 0) & (others < n) & (others != owners) & (np.sort(backward) == forward)
    if not sound.all() or (np.diff(forward) <= 0).any():
        raise ValueError("its neighbours do not match")
    return require("dimod").BQM.from_file(content)


def write_bqm(problem: Problem, out: Output) -> None:
    if out.extension == ".dqm":
        raise InputError("a discrete model is read, but not written. Use .bqm or .cqm.")
    if not (constrained := out.extension == ".cqm"):
        pairwise(problem, problem.vartype)
    if not isinstance(problem.model, Graph):
        check_floats(problem.formula("it").over(problem.vartype))
    model = write_model(problem, constrained)
    try:
        if out.extension == ".json":
            out.write(json.dumps(model.to_serializable()).encode())
        elif constrained:
            out.write(constrained_bytes(model))
        else:
            with model.to_file() as stream:
                out.write(stream.read())
    except TypeError:
        raise InputError("its labels must be strings, numbers or tuples of them.") from None
