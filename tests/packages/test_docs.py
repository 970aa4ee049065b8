"""Runs the docs' examples against what is installed, in a folder with the files that they name."""

import doctest
import re
import shutil
from collections import defaultdict

import pytest

from doc_examples import EXAMPLES, cpp_program, missing_module, python_program, transcript
from doc_files import write_files
from programs import ROOT, attempt, compile_program, run

DATA = {"text", "json", "csv", ""}
PAGES = defaultdict(list)
for example in EXAMPLES:
    if example.language not in DATA:
        PAGES[example.page, example.language].append(example)


class User:
    """Has a method for each language, which takes a page's examples and those of them to run."""

    def __init__(self, folder, installed, python):
        self.folder, self.interpreter = folder, python
        self.env = installed | {"PATH": f"{python.parent}:{installed['PATH']}"}

    def run(self, *command):
        return run(*command, cwd=self.folder, env=self.env)

    def python(self, examples, runnable):
        compile(python_program(examples), examples[0].page, "exec")
        self.run(self.interpreter, "-c", python_program(runnable))

    def sh(self, examples, runnable):
        self.run("bash", "-n", "-c", "".join(example.code for example in examples))
        self.run("bash", "-euxo", "pipefail", "-c", "".join(example.code for example in runnable))

    def console(self, examples, runnable):
        for example in runnable:
            for command, shown in transcript(example):
                done = attempt("bash", "-c", f"exec 2>&1\n{command}", cwd=self.folder, env=self.env)
                matches = doctest.OutputChecker().check_output(shown, done.stdout, doctest.ELLIPSIS)
                assert matches, f"{example}: {command}\n{done.stdout}"

    def build(self, name, program):
        (self.folder / name).write_text(program)
        return compile_program(self.folder / name, self.folder / "example", self.env)

    def c(self, examples, runnable):
        for example in examples:
            program = self.build("example.c", example.code)
            if example in runnable:
                self.run(program)

    def cpp(self, examples, runnable):
        programs = [example for example in examples if "int main(" in example.code]
        fragments = [example for example in examples if example not in programs]
        for example in programs:
            program = self.build("example.cpp", example.code)
            if example in runnable:
                self.run(program)
        chosen = [example for example in fragments if example in runnable]
        if chosen != fragments:
            self.build("example.cpp", cpp_program(fragments))
        if chosen:
            self.run(self.build("example.cpp", cpp_program(chosen)))

    def cmake(self, examples, runnable):
        (self.folder / "parquetry").symlink_to(ROOT)
        for example in examples:
            (self.folder / "CMakeLists.txt").write_text(example.code)
            build = f"build-{example.line}"
            cpu_alone = ["-DPARQUETRY_CUDA=OFF", "-DCMAKE_CUDA_COMPILER="]
            self.run("cmake", "-B", build, "-G", "Ninja", "-DCMAKE_C_STANDARD=99", *cpu_alone)
            if example in runnable:
                self.run("cmake", "--build", build)
                self.run("env", "--unset=LD_LIBRARY_PATH", f"{build}/app")


@pytest.fixture(scope="module")
def reason_to_skip(python, sample):
    code = "import sys, parquetry; print(parquetry.read(sys.argv[1]).device)"
    has_gpu = run(python, "-c", code, sample).startswith("cuda")

    def reason_to_skip(example):
        assert re.fullmatch(r"|needs-gpu|not-run: .+", example.mark), f"{example}: unknown mark"
        if example.mark.startswith("not-run") or (example.mark and not has_gpu):
            return example.mark
        if example.language == "python" and (module := missing_module(example)):
            return f"needs {module}"
        return None

    return reason_to_skip


@pytest.fixture(scope="module")
def files(tmp_path_factory, sample):
    folder = tmp_path_factory.mktemp("files")
    write_files(folder, sample)
    return folder


@pytest.mark.parametrize(("page", "language"), PAGES)
def test_examples(page, language, files, tmp_path, installed, python, reason_to_skip):
    folder = shutil.copytree(files, tmp_path / "home")
    for suffix in ["c", "cpp"]:
        for example in PAGES.get((page, suffix), [])[:1]:
            (folder / f"app.{suffix}").write_text(example.code)
    examples = PAGES[page, language]
    runnable = [example for example in examples if not reason_to_skip(example)]
    getattr(User(folder, installed, python), language)(examples, runnable)
    if skipped := [example for example in examples if example not in runnable]:
        reasons = "; ".join(f"{example} {reason_to_skip(example)}" for example in skipped)
        pytest.skip(f"{len(runnable)} of {len(examples)} ran, and passed. {reasons}")


def test_every_fence_was_found():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    assert sum(page.read_text().count("```") for page in pages) == 2 * len(EXAMPLES) > 0


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
        for file, anchor in re.findall(r"\]\((?!\w+:)([^#)]*)#?([^)]*)\)", prose):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", words).replace(" ", "-") for words in headings]
                assert anchor in anchors, f"{page.name}: {file}#{anchor}"
