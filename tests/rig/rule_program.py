"""Writes the rules as one native program, whose argument is the number of the rule to follow."""

import ast
import json
from pathlib import Path

from .rules import HAVE_STATUS, Check

_OPTIONAL_RESULTS = {"refCount", "status", "modelRI"}
_OWN_TYPES = {"float": "float", "char": "std::string", "aclrtIpcEventHandle": "aclrtIpcEventHandle"}


def source(rules):
    cases = "".join(
        f"case {number}: {{\n{_Rule(rule)}return 0;\n}}\n" for number, rule in enumerate(rules)
    )
    return (
        f'#include "{Path(__file__).with_name("rule_steps.hpp")}"\n'
        '#pragma GCC diagnostic ignored "-Wignored-qualifiers"\nusing namespace helpers;\n'
        f"int main(int, char** argv) {{\nswitch (atoi(argv[1])) {{\n{cases}}}\nreturn 2;\n}}\n"
    )


class _Rule:
    def __init__(self, rule):
        self._types = {}
        self._body = "".join(map(self._line, rule.lines))

    def __str__(self):
        variables = (
            f"[[maybe_unused]] {kind} {name}_{{}};\n" for name, kind in self._types.items()
        )
        return "".join(variables) + self._body

    def _line(self, line):
        steps = "".join(
            f"{{ {self._step(step, json.dumps(line.place))} }}\n" for step in line.steps
        )
        text = f"for (int turn = 0; turn < {line.repeats}; ++turn) {{\n{steps}}}\n"
        return f"std::thread([&] {{ {text} }}).join();\n" if line.is_elsewhere else text

    def _step(self, step, place):
        if isinstance(step, Check):
            return f"expect({self._value(ast.parse(step.condition, mode='eval').body)}, {place});"
        if step.function is None:
            setup, results, has_status = "", [], step.name in HAVE_STATUS
            call = f"helpers::{step.name}({', '.join(map(self._value, step.arguments))})"
        else:
            setup, call, results = self._acl_call(step)
            has_status = step.function.returns in ("aclError", "int")
        if has_status:
            text = f"{setup}int status = {call}; expect(status == {step.code}, {place}, status);"
        else:
            text, results = (setup, [("Word", call)]) if step.targets else (f"{setup}{call};", [])
        for target, (kind, value) in zip(step.targets, results, strict=bool(step.targets)):
            self._types[target] = kind
            text += f" {target}_ = {kind}({value});"
        return text

    def _acl_call(self, step):
        function, given = step.function, iter(step.arguments)
        setup, arguments, results, lengths = "", {}, [], {}
        for each in function.parameters:
            if each.is_result or (each.mark == "nullable" and each.name in _OPTIONAL_RESULTS):
                kind, name = each.c_type.removesuffix("*"), f"out{len(results)}"
                setup += f"{kind} {name}[128]{{}}; "
                results.append(
                    (_OWN_TYPES.get(kind, "Word"), name if kind == "char" else f"*{name}")
                )
                arguments[each] = name
            elif each.is_array:
                items = [f"({each.c_type})({self._value(item)})" for item in next(given).elts]
                setup += f"{each.c_type} {each.name}[] = {{{', '.join([*items, '0'])}}}; "
                arguments[each], lengths[each] = each.name, len(items)
            elif each.mark != "count":
                arguments[each] = f"({each.c_type})({self._value(next(given, ast.Constant(0)))})"
        for each in function.parameters:
            if each.mark == "count":
                arguments[each] = str(lengths[function.counted_by(each)[0]])
        return (
            setup,
            f"{function.name}({', '.join(map(arguments.get, function.parameters))})",
            results,
        )

    def _value(self, node):
        match node:
            case ast.Constant(str(text)):
                return f"Word({json.dumps(text)})"
            case ast.Name(name) if name in self._types:
                return (
                    f"Word({name}_.c_str())" if self._types[name] == "std::string" else f"{name}_"
                )
            case ast.Call(ast.Name(name), arguments):
                return f"helpers::{name}({', '.join(map(self._value, arguments))})"
            case ast.BoolOp(ast.And(), parts):
                return " && ".join(map(self._value, parts))
            case ast.UnaryOp(ast.Not(), operand):
                return f"!{self._value(operand)}"
            case ast.Compare(left, [ast.Eq()], [right]):
                return f"{self._value(left)} == {self._value(right)}"
            case ast.BinOp(left, operator, right):
                sign = {ast.Add: "+", ast.Sub: "-", ast.Mod: "%"}[type(operator)]
                return f"({self._value(left)} {sign} {self._value(right)})"
        return ast.unparse(node)
