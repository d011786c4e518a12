"""OpenGait's .pkl files: one NumPy array of silhouettes. Nothing that a file names is imported or called."""

import io
import pickle
import pickletools
from pathlib import Path
from typing import Any

import numpy as np

from gaitpipe.errors import InputError
from gaitpipe.records import Image
from gaitpipe.sources.pictures import MIN_SIDE

MAX_BYTES = 2**30
_MAX_OPCODES = 1000  # an array takes about fifty, whatever its size
_ARRAY_NAMES = {
    *("numpy.core.multiarray._reconstruct", "numpy.core.numeric._frombuffer"),
    *("numpy._core.multiarray._reconstruct", "numpy._core.numeric._frombuffer"),
    *("numpy.ndarray", "numpy.dtype", "builtins.bytearray", "__builtin__.bytes", "_codecs.encode"),
}


class _Call:
    """Stands for a call that a pickle asks for. Even NumPy's own constructors trust their arguments too far."""

    name = ""

    def __init__(self, *arguments: Any) -> None:
        self.arguments, self.state = arguments, ()

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[_Call]:
        if f"{module}.{name}" not in _ARRAY_NAMES:
            raise InputError(
                f"it holds {f'{module}.{name}'[:80]!r}, and only a plain NumPy array is read from a pickle"
            )
        return type(name, (_Call,), {"name": name})


def read_pickle(path: Path) -> Image:
    """The array of (frames, rows, columns) in a pickle."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"a pickle of silhouettes may have up to {MAX_BYTES >> 20} MB")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"the file cannot be read: {error.strerror}") from error
    try:
        # The unpickler reserves memory for any length or index that it is told, so all are checked first.
        for count, (opcode, argument, _) in enumerate(pickletools.genops(data)):
            if count > _MAX_OPCODES or ("PUT" in opcode.name and int(argument or 0) > _MAX_OPCODES):
                raise ValueError("too many objects")
        array = _array(_Unpickler(io.BytesIO(data), encoding="latin1").load())
    except InputError:
        raise
    except Exception as error:  # pickle documents no limit to what damage raises
        raise InputError("it is not a pickle of one plain NumPy array, or is damaged") from error
    if array.ndim == 4 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 3 or not len(array) or min(array.shape[1:]) < MIN_SIDE:
        raise InputError(f"it holds an array of {array.shape}, and silhouettes are (frames, rows, columns)")
    return array


def _array(call: _Call) -> Image:
    """Build the array from one of the three ways in which it may be pickled."""
    if call.name == "_reconstruct":
        shape, dtype, fortran, data = call.state[-4:]  # type: ignore[misc]
    elif call.name == "_frombuffer":
        data, dtype, shape, order = call.arguments
        fortran = order == "F"
    else:
        (shape, dtype, data), fortran = call.arguments, False
    if isinstance(dtype, _Call):
        dtype = dtype.state[1] + dtype.arguments[0]  # type: ignore[misc]
    if isinstance(data, _Call):
        data = data.arguments[0]
    if not isinstance(dtype, str) or np.dtype(dtype).kind not in "biuf":
        raise TypeError("not numbers")
    buffer = data.encode("latin1") if isinstance(data, str) else data
    return np.frombuffer(buffer, dtype).reshape(shape, order="F" if fortran else "C")
