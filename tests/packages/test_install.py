"""cmake --install. The docs' examples test find_package."""

import re

from programs import ROOT, attempt, compile_program, run


def test_the_command_is_installed(prefix, sample):
    assert "walnut strip" in run(prefix / "bin/parquetry", "cat", sample)


def test_only_our_symbols_are_exported(library):
    names = run("nm", "--dynamic", "--defined-only", "--just-symbols", library).split()
    assert "parquetry_read" in names
    assert [name for name in names if not re.match(r"parquetry_|_Z[A-Z]+9parquetry", name)] == []


def test_no_installed_text_names_the_checkout_or_cuda(prefix):
    texts = [*prefix.glob("include/*/*"), *prefix.rglob("*.cmake"), *prefix.rglob("*.pc")]
    assert len(texts) > 10
    for file in texts:
        assert not re.search(rf"{re.escape(str(ROOT))}|#include <cu|cudart", file.read_text()), file


def test_errors_keep_their_kinds_across_the_library(installed, tmp_path):
    source = tmp_path / "app.cpp"
    source.write_text("""#include <parquetry/parquetry.hpp>
        int main() {
          try { parquetry::read("absent.parquet", {.device = "cpu"}); }
          catch (const parquetry::SourceError&) { return 0; }
          return 1;
        }""")
    run(compile_program(source, tmp_path / "app", installed), cwd=tmp_path, env=installed)


def test_missing_packages_are_named_together(tmp_path):
    options = [
        "-DPARQUETRY_CUDA=OFF",
        "-DCMAKE_CUDA_COMPILER=",
        "-DCMAKE_DISABLE_FIND_PACKAGE_TBB=ON",
    ]
    done = attempt("cmake", ROOT, *options, cwd=tmp_path, env={"PKG_CONFIG_LIBDIR": str(tmp_path)})
    assert done.returncode != 0
    assert re.search(r"apt-get install libtbb-dev libzstd-dev .*libxxhash-dev", done.stderr)


def test_an_old_cuda_compiler_is_named(tmp_path):
    nvcc = tmp_path / "nvcc"
    nvcc.write_text("#!/bin/sh\necho Cuda compilation tools, release 12.4, V12.4.131\n")
    nvcc.chmod(0o755)
    done = attempt("cmake", ROOT, f"-DCMAKE_CUDA_COMPILER={nvcc}", cwd=tmp_path)
    assert done.returncode != 0
    assert "needs nvcc from CUDA 13" in done.stderr
