"""Tell installed libraries from the user's own code, and know which of their names look at the world."""

import re
import site
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple


class Hazard(NamedTuple):
    """Something that code reads, and that no digest can cover."""

    cause: str
    is_unrepeatable: bool = False
    """It differs between any two calls, as a clock does, where a file differs only if it is edited."""


FILES = Hazard("it opens files")
LOOK_UP = Hazard("it looks names up as it runs")
OWN_GENERATOR = Hazard("it draws from a random generator of its own", True)

_SEEDABLE = (
    r"numpy\.random\.(.*\.)?(default_rng|Generator|RandomState|SeedSequence|PCG64\w*|Philox|SFC64|MT19937)"
    r"|random\.Random"
)
# By dotted name, where the first match counts.
_HAZARDS = {
    _SEEDABLE: None,
    r"time\.sleep|sys\.(float_info|maxsize)": None,
    r"numpy\.random\..*": Hazard("it draws from np.random", True),
    r"_?random\..*|secrets\..*|(os|posix|nt)\.(urandom|getrandom)|uuid\.uuid[147]": Hazard(
        "it draws from Python's random numbers", True
    ),
    r"time\..*|timeit\..*|(datetime|pandas)\..*\b(now|utcnow|today)": Hazard("it reads the clock", True),
    r"os\.(environb?|getenvb?)|sys\.argv|builtins\.input": Hazard("it reads the environment"),
    r"builtins\.(eval|exec|getattr|hasattr|globals|locals|vars|dir|__import__)|importlib\..*|sys\.modules": (
        LOOK_UP
    ),
    r"numba\..*\b(objmode|_ObjModeContextType|get_thread_id|get_num_threads)": Hazard(
        "it uses numba's object mode or thread numbers", True
    ),
    r"builtins\.(id|hash)": Hazard("it uses id() or hash(), which differ between processes"),
    r"(_?io|pathlib)\..*|.*\.(open\w*|read\w*|load(?!s$)\w*|\w+_load|scan_\w+|fetch_\w+|imread|mmread|connect"
    r"|fromfile|genfromtxt|fromregex|memmap|\w*File|HDFStore|LazyFrame)": FILES,
    r"(requests|httpx|urllib3|duckdb|sqlalchemy|fsspec|boto3|psutil|pyarrow\._?(dataset|fs))\..*": FILES,
}
# The rest of the standard library talks to the system.
_CALCULATING = re.compile(
    r"_?(abc|array|bisect|builtins|cmath|collections|contextlib|contextvars|copy|copyreg|dataclasses|datetime"
    r"|decimal|enum|fractions|functools|hashlib|heapq|itertools|json|logging|math|numbers|operator|re|reprlib"
    r"|statistics|string|struct|textwrap|types|typing|warnings|weakref|zlib)\..*"
    r"|argparse\.Namespace|(_thread|threading)\.R?[Ll]ock"
)
_READING_METHODS = re.compile(r"(read|load|open|fetch|download|scan)(_\w+|lines?|all|one)?|to_table|execute")
_IMMUTABLE_TYPE, _HEAP_TYPE = 1 << 8, 1 << 9
_LOOKING_UP = {"__dict__", "__globals__", "__getattribute__", "f_globals", "f_locals"}


@cache
def hazard_of(dotted_name: str) -> Hazard | None:
    for pattern, hazard in _HAZARDS.items():
        if re.fullmatch(pattern, dotted_name):
            return hazard
    if dotted_name.partition(".")[0] in sys.stdlib_module_names and not _CALCULATING.fullmatch(dotted_name):
        return Hazard(f"it uses {dotted_name}")
    return None


def hazards_among(attributes: set[str], modules: list[ModuleType]) -> Iterator[Hazard]:
    """What code may do with these names, and with libraries that it holds as values or imports itself."""
    if not _LOOKING_UP.isdisjoint(attributes):
        yield LOOK_UP
    if "rvs" in attributes and "random_state" not in attributes:
        yield Hazard("it draws from a SciPy distribution with rvs()", True)
    if "datetime64" in attributes and not attributes.isdisjoint({"now", "today"}):
        yield Hazard("it reads the clock")
    waiting = list(modules)
    for module in waiting:
        for name in sorted(attributes.intersection(dir(module))):
            if isinstance(member := getattr(module, name, None), ModuleType):
                waiting += [member] * (member not in waiting)
            elif hazard := hazard_of(f"{module.__name__}.{name}"):
                yield Hazard(hazard.cause)  # not sure: the name may be meant for another object


def hazards_of_methods(names: set[str]) -> list[Hazard]:
    """From the attributes that none of the user's own objects has, which are then a library's."""
    return [FILES] * any(_READING_METHODS.fullmatch(name) for name in names)


def hazard_of_bare_call(callee: Any) -> Hazard | None:
    name = f"{getattr(callee, '__module__', '')}.{getattr(callee, '__name__', '')}"
    return Hazard("it makes a random generator with no seed", True) if re.fullmatch(_SEEDABLE, name) else None


def package_of(kind: type) -> str:
    return str(kind.__module__).partition(".")[0]  # the type of Cython's functions has no text there


def is_own(value: FunctionType | ModuleType | type) -> bool:
    """Whether the user wrote it, so that it may change while its name does not."""
    if isinstance(value, FunctionType):
        return _is_own(value.__globals__)
    if isinstance(value, ModuleType):
        return _is_own(vars(value))
    if is_importable(value):
        return _is_own(vars(sys.modules[value.__module__]))
    # `type`, `make_dataclass` and the like put their own module's name on the classes that they make.
    home = sys.modules.get(value.__module__)
    return is_written_in_python(value) and (home is None or is_own(home) or home.__name__ in ("abc", "types"))


def is_written_in_python(kind: type) -> bool:
    return kind.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE) == _HEAP_TYPE


def is_importable(value: Any) -> bool:
    """Whether its module and name lead back to it."""
    found: Any = sys.modules.get(getattr(value, "__module__", None) or "")
    name = getattr(value, "__qualname__", None)
    for part in name.split(".") if isinstance(name, str) else [""]:
        found = getattr(found, part, None)
    return found is value


def is_from_library(value: Any) -> bool:
    return is_importable(value) and not is_own(sys.modules[value.__module__])


def _is_own(namespace: dict[str, Any]) -> bool:
    place = namespace.get("__file__") or next(iter(namespace.get("__path__", ())), None)
    return not _is_installed(str(namespace.get("__name__")), place)


@lru_cache(maxsize=4096)
def _is_installed(module: str, place: str | None) -> bool:
    package = module.partition(".")[0]
    if package in ("__main__", "__mp_main__"):
        return False
    if package == "distsim":
        return True
    if place is None:
        is_inner = package != module and package in sys.modules
        return package in sys.stdlib_module_names or (is_inner and not is_own(sys.modules[package]))
    path = Path(place).absolute()
    if {"site-packages", "dist-packages"} & set(path.parts):
        return package not in _installed_from_folders()
    return path.is_relative_to(sysconfig.get_path("stdlib"))


@cache
def _installed_from_folders() -> set[str]:
    """After `pip install .` a package is still the user's: it changes with no new name or version."""
    return {
        re.split(r"[/.,]", line)[0]
        for folder in (*site.getsitepackages(), site.getusersitepackages())
        for origin in Path(folder).glob("*.dist-info/direct_url.json")
        if '"dir_info"' in origin.read_text(encoding="utf-8") and origin.with_name("RECORD").exists()
        for line in origin.with_name("RECORD").read_text(encoding="utf-8").splitlines()
    }
