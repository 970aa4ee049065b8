"""Finds the examples in the README and docs/. DEVELOPERS.md says how they are marked."""

import ast
import importlib.util
import re
import textwrap
from dataclasses import dataclass

from programs import ROOT

FENCE = re.compile(r"^( *)```(\S*) *(.*)\n((?s:.*?))^\1```$", re.MULTILINE)


@dataclass(frozen=True)
class Example:
    page: str
    line: int
    language: str
    mark: str
    code: str

    def __str__(self):
        return f"{self.page}:{self.line}"


def examples_of(path):
    text = path.read_text()
    for block in FENCE.finditer(text):
        line = text.count("\n", 0, block.start(4)) + 1
        yield Example(
            str(path.relative_to(ROOT)), line, *block.group(2, 3), textwrap.dedent(block[4])
        )


def missing_module(example):
    """The first that a Python example imports and that is not installed."""
    for node in ast.walk(ast.parse(example.code, str(example))):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        else:
            names = [node.module] if isinstance(node, ast.ImportFrom) else []
        for name in names:
            package = "torch" if name == "parquetry.torch" else name.partition(".")[0]
            if package != "parquetry" and importlib.util.find_spec(package) is None:
                return package
    return None


def python_program(examples):
    """Each example keeps its line numbers, so that a traceback gives its place in the page."""
    program = "import parquetry\n"
    for example in examples:
        program += "\n" * (example.line - 1 - program.count("\n")) + example.code
    return program


def cpp_program(examples):
    """Each fragment sees the names of those before it, and may use them anew."""
    includes, body = "#include <parquetry/parquetry.hpp>\n", ""
    for example in examples:
        include = re.compile(r"^#include .*$", re.MULTILINE)
        includes += "".join(line + "\n" for line in include.findall(example.code))
        body += f'{{\n#line {example.line} "{example.page}"\n{include.sub("", example.code)}'
    return f"{includes}int main() {{\n{body}{'}' * len(examples)}}}\n"


def transcript(example):
    """A console example's commands, each with what it prints."""
    steps = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", example.code, re.MULTILINE)
    assert steps, f"{example} has no command"
    return steps


EXAMPLES = [
    example
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for example in examples_of(path)
]
