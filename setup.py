"""Compiles the hot modules with mypyc where it can, and installs the same source pure where not.

PACBENCH_ENGINE=compiled makes a missing compiler an error, and PACBENCH_ENGINE=pure skips it.
"""

import os
import sys
import sysconfig
import tempfile
from pathlib import Path

from setuptools import Distribution, Extension, setup

COMPILED = [
    path.as_posix()
    for path in sorted(Path("pacbench").rglob("*.py"))
    if path.read_bytes().startswith(b"# Compiled with mypyc")
]


def can_build_extensions() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "probe.c")
        source.write_text("#include <Python.h>\nPyMODINIT_FUNC PyInit_probe(void) { return 0; }\n")
        probe = Distribution({"ext_modules": [Extension("probe", [str(source)])]})
        build = probe.get_command_obj("build_ext")
        build.build_lib = build.build_temp = folder
        try:
            probe.run_command("build_ext")
        except Exception as error:  # Each platform has its own way of lacking a compiler.
            print(f"No C compiler ({error}): installing the pure Python engine.", file=sys.stderr)
            return False
    return True


def should_compile() -> bool:
    engine = os.environ.get("PACBENCH_ENGINE", "")
    if engine not in ("", "compiled", "pure"):
        sys.exit(f"PACBENCH_ENGINE must be compiled or pure, not {engine}")
    # An editable install stays pure, so that nobody debugs a stale binary.
    if "bdist_wheel" not in sys.argv or engine == "pure":
        return False
    is_standard_cpython = sys.implementation.name == "cpython" and not sysconfig.get_config_var(
        "Py_GIL_DISABLED"
    )
    return engine == "compiled" or (is_standard_cpython and can_build_extensions())


def extensions() -> list[Extension]:
    if not should_compile():
        return []
    from mypyc.build import mypycify

    # Reading the types of whatever else is installed, such as PyTorch, would take minutes.
    flags = [
        "--config-file=",
        "--no-site-packages",
        "--ignore-missing-imports",
        "--follow-imports=silent",
    ]
    modules = mypycify(
        [*flags, *COMPILED],
        opt_level=os.environ.get("MYPYC_OPT_LEVEL", "3"),
        debug_level="0",
        group_name="pacbench._compiled",
    )
    if sys.platform != "win32":
        for module in modules:  # Without this, the compiler may not inline one rule into another.
            module.extra_compile_args = [*module.extra_compile_args, "-fvisibility=hidden"]
    return modules


setup(ext_modules=extensions())
