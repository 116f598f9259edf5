"""Say why numba could not compile a rule of a user's model, and how to mend it."""

import linecache
import re
from collections.abc import Callable
from typing import Any

from distsim.errors import InputError, suggest
from distsim.models.lanes import RESERVED

_FUNCTIONS = "exp, log, sqrt, minimum, maximum and where from distsim.models, or abs"
_PLAIN = "The functions of distsim.models are for agents' numbers. For plain numbers, use NumPy's, and `if`."
_HIDDEN = {"draw_key", "draws_stream", "ticks_ahead", "is_update"}
# By what numba or a vector operation says, where the first match counts.
_ADVICE = {
    r">>> (bool|not_)\(Vector|Vector\(bool, 16\) to bool": (
        "A rule sees sixteen agents at once, so it cannot branch on their numbers. Write "
        "where(condition, a, b) for `if`, and &, | and ~ with brackets for `and`, `or`, `not` and a < b < c."
    ),
    r">>> where\((Literal\[)?bool": _PLAIN,
    r">>> where\(Vector\(float": "where() takes a condition first, such as me.heard > 0.5.",
    r">>> i?pow\(.*Vector": "There is no ** for agents' numbers. Write x * x, or exp(log(x) * power).",
    r">>> getitem\(Vector": "This is one number for each agent, with no components. Leave out the index.",
    r">>> getitem\(.*, Vector": "An agent's number cannot be an index. Choose with where(condition, a, b).",
    r">>> \w+\(.*Components": "This has several components. Take each by its index, as in me.heard[k].",
    r">>> _may_change": "A rule sets attributes of `me`, and returns nothing or a condition.",
    r">>> \w+\(.*Vector\(uint32|uint32, 16\) mixed|mixed with Vector\(uint32": (
        "me.agent_numbers are whole numbers, which mix only with whole numbers."
    ),
    r">>> (?P<name>\w+)\(.*Vector": "This `{name}` does not take agents' numbers. Use " + _FUNCTIONS + ".",
    r"Cannot unify .*Vector.* for '(?P<name>\w*)": (
        "The variable {name} is one number at first and the agents' numbers later. Start it from "
        "theirs, as in 0.0 * me.heard."
    ),
    r"Untyped global name '(?P<name>\w+)': .*'function'": "Put @helper above the function {name}.",
    r"name 'self' is not defined|to signature '\(self, me\)'": (
        "A rule takes only `me`. Put other values into `parameters` or `self.values`, and read me.NAME."
    ),
    r"Cannot bind 'args=\(float32, float32, float32\)": "It must take three numbers: (own, other, scale).",
    r"NRT required|>>> (zeros|ones|empty|full|array)\(": (
        "A rule cannot make arrays or lists. Use plain variables, or a global array."
    ),
    r">>> (where|maximum|minimum|sqrt|multiply_add)\(": _PLAIN,
    r"fneg <16 x i1>|xor <16 x float>": "Use ~ only on a condition, and a leading minus only on a number.",
    r"IRBuilder' object has no attribute ''": (
        "Use / only on numbers that may have fractions, % only on me.agent_numbers, and & and | only on "
        "conditions, each in brackets."
    ),
}
_UNKNOWN = (
    r"Unknown attribute '(?P<name>\w+)' of type Agents\((?P<names>.*?)\)",
    r"setattr: \(Agents\((?P<names>.*?)\)\)\.(?P<name>\w+)",
)


def cannot_compile(function: Callable[..., Any], error: Exception) -> InputError:
    said = re.sub(r"\x1b\[\d*m", "", str(error))
    return InputError(
        f"Your model's {function.__qualname__} cannot be compiled{_place(function, said)}. {_advice(said)}"
    )


def _advice(said: str) -> str:
    for pattern in _UNKNOWN:
        if found := re.search(pattern, said):
            names = [name for name in (*found["names"].split(", "), *RESERVED) if name not in _HIDDEN]
            return (
                f"There is no me.{found['name']}. {suggest(found['name'], names)} A new name must be in the "
                "model's `state`, `parameters` or `measures`, and a column is read through a parameter."
            )
    for pattern, advice in _ADVICE.items():
        if found := re.search(pattern, said):
            return advice.format(**found.groupdict())
    return said


def _place(function: Callable[..., Any], said: str) -> str:
    """The rule's line that numba names. Its copy has kept its line numbers, but not its file."""
    code = function.__code__
    own = {line for *_, line in code.co_lines()}
    for number in map(
        int, re.findall(r"During: .* at (?:<[\w-]+>|" + re.escape(code.co_filename) + r") \((\d+)\)", said)
    ):
        if number in own and (line := linecache.getline(code.co_filename, number).strip()):
            return f", at line {number} (`{line}`)"
    return ""
