"""Send work to another process, with the user's code and the values that it reads at this moment."""

import pickle
from typing import Any

from distsim.usercode.copying import private_copy
from distsim.usercode.definitions import ByValue
from distsim.usercode.keeping import kept, values_of
from distsim.usercode.wrappers import jitted_recipe_of


def pack(value: Any) -> bytes:
    """For `pickle.loads` in a worker. Raises if something in the value cannot be pickled."""
    return _Packer(value).dumps()


def afresh(code: Any) -> Any:
    """A copy with all that it reads, so that what it remembers of one run cannot reach another."""
    try:
        packed = pack(code)
    except Exception:  # it holds a lock, a queue, a file or a run, which the copy will share
        return private_copy(code, is_rule=False)
    return pickle.loads(packed)


class _Packer(ByValue):
    def reducer_override(self, value: Any) -> Any:
        if jitted_recipe_of(value):  # apart, so that a worker which has compiled it can pass it over
            return _unpack_jitted, (values_of(value), ByValue(value).dumps())
        return super().reducer_override(value)


def _unpack_jitted(values: Any, packed: bytes) -> Any:
    return kept(("unpacked", values), lambda: pickle.loads(packed))
