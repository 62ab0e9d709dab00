"""The jobs of each suite, as Debian installs it."""

import ast
import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from .applications import applications
from .job import PROGRAMS, Job, Score
from .programs.dpnp_check import FAMILIES as DPNP_FAMILIES
from .scores import last_verdict, pytest_score, total, verdict

PYOPENCL_TESTS = Path("/usr/share/doc/python-pyopencl-doc/examples")
# Debian's package leaves out the header that the test of `-I` includes.
PIGLIT_HEADER = {"include_test.h": "#define BUILD_OPT 1\n"}
CLBLAST_ROUTINES = ["xaxpy", "xdot", "xnrm2", "xgemv", "xgemm"]
OPENCV_FILTERS = ["blur-grey", "blur-colour", "sobel", "resize", "grey", "median", "equalize"]


def piglit() -> Iterator[Job]:
    listing = subprocess.run(["piglit", "print-cmd", "cl"], cwd="/", capture_output=True, text=True, check=True)
    score = last_verdict(r'PIGLIT: \{"result": "(\w+)"')
    for index, line in enumerate(sorted(listing.stdout.splitlines())):
        name, command = line.split(" ::: ")
        program, *arguments = shlex.split(command)
        # piglit prints its programs relative to /usr/bin.
        program = str(Path("/usr/bin", program).resolve())
        group, _, rest = name.partition("@")
        suite = "piglit-program" if group == "program" else "piglit-api"
        files = PIGLIT_HEADER if rest == "build@include-directories" else {}
        yield Job(suite, rest.replace("@", "/"), [program, *arguments], score, quick=index % 10 == 0, files=files)


def top_level_names(path: Path) -> Iterator[str]:
    """Some tests are defined, and some are made by a function and assigned."""
    for node in ast.parse(path.read_text()).body:
        if isinstance(node, ast.FunctionDef):
            yield node.name
        elif isinstance(node, ast.Assign):
            yield from (target.id for target in node.targets if isinstance(target, ast.Name))


def pyopencl() -> Iterator[Job]:
    for path in sorted(PYOPENCL_TESTS.glob("test_*.py")):
        functions = top_level_names(path)
        for index, name in enumerate(name for name in dict.fromkeys(functions) if name.startswith("test_")):
            command = [sys.executable, "-B", "-m", "pytest", "-q", "-rs", "-p", "no:cacheprovider", f"{path}::{name}"]
            quick = index % (4 if path.stem == "test_wrapper" else 20) == 1
            yield Job("pyopencl", f"{path.stem}/{name}", command, pytest_score, {"PYOPENCL_NO_CACHE": "1"}, quick)


def clblast() -> Iterator[Job]:
    def score(output: str) -> Score:
        return Score(*(total(rf"(\d+) test\(s\) {word}", output) for word in ("passed", "failed", "skipped")))

    for routine in CLBLAST_ROUTINES:
        yield Job("clblast", routine, [f"clblast_test_{routine}"], score, quick=routine == "xdot", needs_launch=True)


def opencv() -> Iterator[Job]:
    script = str(PROGRAMS / "opencv_filter.py")
    # By default OpenCV passes over a device that is only a CPU.
    environment = {"OPENCV_OPENCL_DEVICE": ":CPU:", "OPENCV_OPENCL_CACHE_ENABLE": "0"}
    for name in OPENCV_FILTERS:
        yield Job("opencv", name, [sys.executable, script, name], verdict, environment, quick=True, needs_launch=True)


def sycl_libraries() -> Iterator[Job]:
    """Only when scripts/suites has installed them, which takes minutes and gigabytes."""
    if not (directory := os.environ.get("SYCL_LIBRARIES")):
        return
    script = str(PROGRAMS / "dpnp_check.py")
    python = [f"{directory}/bin/python", "-B"]
    pytest = [*python, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--pyargs", "dpctl", "-k"]
    # These need a CPU that has a platform of its own, or sub-devices.
    for_other_cpus = ["test_context_not_equals", "test_context_multi_device", "test_memory_copy_between_contexts"]
    loader = f"{os.environ['LEVEL_ZERO_PREFIX']}/lib"
    for back_end in ("opencl", "level_zero"):
        environment = {"ONEAPI_DEVICE_SELECTOR": f"{back_end}:*", "LD_LIBRARY_PATH": loader}
        yield Job(
            "sycl-libraries", f"{back_end}/onedpl", [f"{directory}/onedpl"], verdict, environment, needs_launch=True
        )
        # The first compiles a Cython extension, and calls no driver.
        left_out = ["test_cython_api", *(for_other_cpus if back_end == "opencl" else [])]
        dpctl = [*pytest, f"not ({' or '.join(left_out)})"]
        yield Job("sycl-libraries", f"{back_end}/dpctl", dpctl, pytest_score, environment, needs_launch=True)
        for family in DPNP_FAMILIES:
            command = [*python, script, family]
            yield Job("sycl-libraries", f"{back_end}/dpnp/{family}", command, verdict, environment, needs_launch=True)


def all_jobs() -> list[Job]:
    return [*piglit(), *pyopencl(), *clblast(), *opencv(), *sycl_libraries(), *applications()]
