"""Ways in which code can depend on a value, VAL. Each script leaves a function or an object in `code`."""

from types import ModuleType

import numpy as np

PRELUDE = """
import abc, collections, dataclasses, enum, functools, math, operator, types, typing
import numba, numpy as np
"""


def signals(expression, before="", body="", make="C()", bases=""):
    method = f"    def log_likelihoods(self, agents, truth, draws): return {expression}"
    return f"{before}\nclass C({bases}):\n    {body or 'pass'}\n{method}\ncode = {make}"


def rule(expression, before="", parameters=""):
    return f"{before}\ndef code(p, l{parameters}): return p + l * ({expression})"


COMPILABLE = {
    "constant": rule("VAL"),
    "global": rule("K", "K = VAL"),
    "comprehension": rule("np.array([K for _ in l])", "K = VAL"),
    "lambda": rule("(lambda: K)()", "K = VAL"),
    "closure": "def make(k):\n    return lambda p, l: p + l * k\ncode = make(VAL)",
    "array": rule("A[1]", "A = np.array([0, VAL])"),
    "large array": rule("A[-1]", "A = np.zeros(200_000); A[-1] = VAL"),
    "named tuple": rule("T.k", "T = collections.namedtuple('T', 'k')(VAL)"),
    "enum": rule("E.K.value", "class E(enum.Enum): K = VAL"),
    "njit helper": rule("h()", "K = VAL\n@numba.njit\ndef h(): return K"),
    "typed njit helper": rule("h(1.)", "K = VAL\n@numba.njit('f8(f8)')\ndef h(x): return K * x"),
    "recursive njit": rule("h(2)", "@numba.njit\ndef h(n):\n    if n == 0: return VAL\n    return h(n - 1)"),
    "vectorize": rule("h(1.)", "K = VAL\n@numba.vectorize\ndef h(x): return K * x"),
    "typed vectorize": rule("h(1.)", "K = VAL\n@numba.vectorize(['f8(f8)'])\ndef h(x): return K * x"),
    "cfunc": rule("h(1.)", "K = VAL\n@numba.cfunc('f8(f8)')\ndef h(x): return K * x"),
    "register_jitable": rule("h()", "K = VAL\n@numba.extending.register_jitable\ndef h(): return K"),
    "typed recursive njit": rule(
        "h(2)", "K = VAL\n@numba.njit('f8(i8)')\ndef h(n):\n    if n == 0: return K\n    return h(n - 1)"
    ),
    "helper of a helper": rule("h()", "K = VAL\ng = numba.njit(lambda: K)\nh = numba.njit(lambda: g())"),
    "overload": rule(
        "h(1)", "K = VAL\ndef h(x): return .6\nnumba.extending.overload(h)(lambda x: lambda x: K)"
    ),
    "jitclass": rule(
        "J().k",
        "K = VAL\n@numba.experimental.jitclass([('k', numba.f8)])\nclass J:\n    def __init__(s): s.k = K",
    ),
    "helper in a module": rule("m.h()", "K = VAL\nm = types.ModuleType('m'); m.h = numba.njit(lambda: K)"),
    "own module": rule("config.K", "config = types.ModuleType('config'); config.K = VAL"),
    "njit rule": "K = VAL\n@numba.njit\ndef code(p, l): return p + l * K",
}
PYTHON_ONLY = {
    "default": rule("k", parameters=", k=VAL"),
    "keyword default": rule("k", parameters=", *, k=VAL"),
    "partial": "code = functools.partial(lambda p, l, k: p + l * k, k=VAL)",
    "plain helper": rule("h()", "K = VAL\ndef h(): return K"),
    "mutual helpers": rule("g(1)", "def g(n): return h(n) if n else VAL\ndef h(n): return g(n - 1)"),
    "lru_cache": rule("h()", "K = VAL\n@functools.lru_cache\ndef h(): return K"),
    "decorated": rule("h()", "@np.errstate(all='ignore')\ndef h(): return VAL"),
    "np.vectorize": rule("h(1.)", "h = np.vectorize(lambda x: x * VAL)"),
    "guvectorize": rule(
        "h(np.ones(1))", "@numba.guvectorize(['f8[:], f8[:]'], '(n)->(n)')\ndef h(x, y): y[:] = x * VAL"
    ),
    "njit option": rule("h()", "@numba.njit(fastmath=VAL > .7)\ndef h(): return 1"),
    "njit signature": rule("h()", "@numba.njit('f4()' if VAL > .7 else 'f8()')\ndef h(): return .1"),
    "function attribute": rule("h.k", "def h(): pass\nh.k = VAL"),
    "choice of library function": rule("f(1)", "f = np.tanh if VAL > .7 else np.sin"),
    "choice of decorated library function": rule(
        "f is None", "import scipy.stats as s\nf = s.skew if VAL > .7 else s.kurtosis"
    ),
    "bound method": rule("m()", "class B:\n    def f(s): return s.k\nb = B(); b.k = VAL; m = b.f"),
    "bound builtin": rule("get('k')", "get = {'k': VAL}.get"),
    "dict of functions": rule("D['f']()", "D = {'f': lambda: VAL}"),
    "set": rule("len(S)", "S = {'a', 'b', 'c', str(VAL), (1, 'x'), frozenset('yz')}"),
    "set literal": rule("'a' in {'a', 'b', 'c', 'VAL'}"),
    "cycle": rule("L[0]", "L = [VAL]; L.append(L)"),
    "namespace": rule("N.k", "N = types.SimpleNamespace(k=VAL)"),
    "defaultdict": rule("D['k']", "D = collections.defaultdict(lambda: VAL, k=VAL)"),
    "object array": rule("A[0]", "A = np.array([VAL, 'x'], object)"),
    "masked array": rule("A.sum()", "A = np.ma.array([1., 2.], mask=[False, VAL > .7])"),
    "records": rule(
        "A['k'][0]", "A = np.empty(1, np.dtype('i1,f8', align=True)); A.dtype.names = 'ik'; A[0] = 1, VAL"
    ).replace("'ik'", "('i', 'k')"),
    "pandas": rule(
        "F.loc['b', 'k']", "import pandas\nF = pandas.DataFrame({'k': [1, VAL], 's': 'x'}, list('ab'))"
    ),
    "polars": rule("F['k'].max()", "import polars\nF = polars.DataFrame({'k': [0., VAL], 's': ['x', None]})"),
    "sparse": rule(
        "M.sum() * M.has_canonical_format", "import scipy.sparse as sp\nM = sp.csr_array([[VAL]])"
    ),
    "networkx": rule("G.degree(0, 'w')", "import networkx\nG = networkx.Graph([(0, 1, {'w': VAL})])"),
    "interpolator": rule("f(.5)", "import scipy.interpolate as i\nf = i.CubicSpline([0, 1], [0, VAL])"),
    "global of a method": signals("H", "H = VAL"),
    "class attribute set outside": signals("self.h") + "\nC.h = VAL",
    "class attribute by class": signals("C.h", body="h = VAL"),
    "base class": signals("self.f()", "class B:\n    def f(s): return VAL", bases="B"),
    "super": signals("super().f()", "class B(abc.ABC):\n    def f(s): return VAL", bases="B"),
    "slots": signals("self.h", body="__slots__ = 'h', 'unset'") + "\ncode.h = VAL",
    "private slots": signals("self.__h", body="__slots__ = '__h',") + "\ncode._C__h = VAL",
    "dataclass": signals("self.h", "@dataclasses.dataclass(slots=True, frozen=True)", "h: float", "C(VAL)"),
    "unnamed field": signals("dataclasses.astuple(self)", "@dataclasses.dataclass", "h: float", "C(VAL)"),
    "tuple class": signals("self[0]", body="h: float", make="C(VAL)", bases="typing.NamedTuple"),
    "dict class": signals("self['h']", make="C(h=VAL)", bases="dict"),
    "property": signals("self.h", "H = VAL", "h = property(lambda s: H)"),
    "cached property": signals("self.h", "H = VAL", "h = functools.cached_property(lambda s: H)"),
    "static method": signals("self.f()", body="f = staticmethod(lambda: VAL)"),
    "class method": signals("self.f()", body="f = classmethod(lambda c: VAL)"),
    "operator": signals("self[0]", body="def __getitem__(s, i): return VAL"),
    "attrgetter": signals("operator.methodcaller('f')(self)", body="def f(s): return VAL"),
    "instance made inside": signals("B().k", "class B:\n    def __init__(s): s.k = VAL"),
    "module held": signals("self.c.K", body="c = types.ModuleType('c'); c.K = VAL"),
    "drawn once": signals(
        "self.h", body="def __init__(s): s.rng = np.random.default_rng(1); s.h = s.rng.normal(VAL)"
    ),
    "frozen distribution": signals("self.d.logpdf(0)", "import scipy.stats", "d = scipy.stats.norm(VAL)"),
    "multivariate": signals(
        "self.d.logpdf(0)", "import scipy.stats", "d = scipy.stats.multivariate_normal(VAL)"
    ),
    "distribution object": signals(
        "self.d.mean()", "import scipy.stats", "d = scipy.stats.Normal(mu=VAL, sigma=1)"
    ),
    "library function": signals(
        "stats.norm.logpdf(VAL) + special.expit(0)", "from scipy import special, stats"
    ),
    "library imported inside": "def code(p, l):\n    from math import sqrt\n    return p + l * sqrt(VAL)",
    "pydantic model": signals("self.h", "import pydantic", "h: float", "C(h=VAL)", "pydantic.BaseModel"),
    "own distribution": signals(
        "self.pdf(0.)",
        "import scipy.stats",
        "def _pdf(s, x): return VAL + x",
        bases="scipy.stats.rv_continuous",
    ),
    "generic class": signals("self.h", "T = typing.TypeVar('T')", "h = VAL", bases="typing.Generic[T]"),
    "delegating": signals(
        "self.k", body="def __getattr__(s, name): return s.held[name] if name == 'k' else s.held.no"
    )
    + "\ncode.held = {'k': VAL}",
    "own __new__": signals("self.k", body="def __new__(c, k): return object.__new__(c)", make="C(1)")
    + "\ncode.k = VAL",
    "method that a library calls": signals(
        "np.sum(O)", "K = VAL\nclass B:\n    def sum(s, **_): return K\nO = B()"
    ).replace("np.sum", "f")
    + "\nf = np.sum",
    "metaclass": signals("type(self).h", "class M(type): h = VAL", bases="metaclass=M"),
    "locked": signals("self.lock.locked() + VAL", "import threading", "lock = threading.Lock()"),
}
FORMS = COMPILABLE | PYTHON_ONLY


def define(script, value=0.6):
    """The script's variables, as a module that cannot be imported."""
    module = ModuleType("__main__")
    exec(PRELUDE + script.replace("VAL", str(value)), vars(module))
    return module


def call(code):
    if hasattr(code, "log_likelihoods"):
        return code.log_likelihoods(None, 0, None)
    return code(np.zeros(1), np.ones(1))
