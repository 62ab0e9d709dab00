"""Real applications, on the paths that they take on unknown, NVIDIA, AMD and Intel devices."""

import hashlib
import os
import shlex
import sys
from collections.abc import Iterator
from dataclasses import replace

from .job import PROGRAMS, Job, Reference, Score
from .scores import last_verdict, pytest_score, verdict

ENVIRONMENT = {
    "PYOPENCL_CTX": "0",
    "PYOPENCL_NO_CACHE": "1",
    "OPENCV_OPENCL_CACHE_ENABLE": "0",
    "OMP_NUM_THREADS": "1",
    "GEGL_USE_OPENCL": "yes",
    "SAS_OPENCL": "0",
    # tinygrad's.
    "DEV": "CL",
    "CACHELEVEL": "0",
}
FFMPEG_FILTERS = [
    "avgblur_opencl=3",
    "boxblur_opencl",
    "convolution_opencl",
    "erosion_opencl",
    "nlmeans_opencl=r=5",
    "pad_opencl=400:300:10:10",
    "sobel_opencl",
    "split[a][b];[a][b]overlay_opencl=20:20",
    "split[a][b];[a][b]xfade_opencl=slideleft:duration=0.1",
    "transpose_opencl",
    "unsharp_opencl",
]
GEGL_FILTERS = (
    "gaussian-blur std-dev-x=3 std-dev-y=3 box-blur radius=3 edge-sobel pixelize motion-blur-linear "
    "bilateral-filter edge-laplace stretch-contrast"
)
SILX_TESTS = [
    *(f"silx.opencl.test.test_{name}" for name in ("medfilt", "stats", "backprojection", "image", "linalg")),
    "silx.opencl.codec.test.test_byte_offset",
]
# "secret", as `openssl passwd -1 -salt abcdefgh` hashes it.
MD5CRYPT = "$1$abcdefgh$cHJi5PXp/ki/ktXzqlk6I1"


def job(name: str, command: list[str], reference: Reference | None = None) -> Job:
    return Job("applications", name, command, verdict, ENVIRONMENT, needs_launch=True, reference=reference)


def imitating(original: Job, *vendors: str) -> Iterator[Job]:
    return (replace(original, name=f"{original.name}/{vendor}", options=["--imitate", vendor]) for vendor in vendors)


def succeeding(name: str, command: str) -> Job:
    """For a program that checks its own result, or has none."""
    return job(name, ["sh", "-c", f"{command} && echo verdict: pass"])


def hashcat() -> Iterator[Job]:
    def score(output: str) -> Score:
        return Score(passed=1) if ":secret\n" in output else Score(failed=1)

    def attack(name: str, options: str, hashed: str, candidates: str) -> Job:
        command = f"hashcat --potfile-disable --quiet --session clsan-{name} {options} hash.txt {candidates}"
        files = {"hash.txt": f"{hashed}\n", "words.txt": "apple\nsecret\npear\n"}
        return replace(job(f"hashcat/{name}", command.split()), score=score, files=files)

    md5, sha256 = (hashlib.new(name, b"secret").hexdigest() for name in ("md5", "sha256"))
    yield attack("words", "-m 0 -a 0", md5, "words.txt")
    yield attack("md5crypt", "-m 500 -a 0", MD5CRYPT, "words.txt")
    mask = "-m 1400 -a 3 -O -n1 -u32 -T32 --force"
    yield attack("mask", mask, sha256, "sec?l?l?l")
    for vendor in ("nvidia", "amd"):
        yield replace(attack(f"mask-{vendor}", mask, sha256, "sec?l?l?l"), options=["--imitate", vendor])


def ffmpeg() -> Iterator[Job]:
    def command(video: str, graph: str) -> list[str]:
        start = f"ffmpeg -v error -init_hw_device opencl=d -filter_hw_device d -f lavfi -i testsrc2={video}"
        whole = f"format=yuv420p,hwupload,{graph},hwdownload,format=yuv420p"
        return [*start.split(), "-filter_complex", whole, "-f", "rawvideo", "-y", "result"]

    for graph in FFMPEG_FILTERS:
        name = graph.rpartition("]")[2].partition("_")[0]
        yield job(f"ffmpeg/{name}", command("322x242:d=0.2", graph), Reference("B", 1))
    yield job("ffmpeg/deshake", command("320x240:d=0.08", "deshake_opencl"), Reference("B", 2))
    # At this size the filter overruns its buffers, and PoCL aborts.
    yield succeeding("ffmpeg/deshake-odd-size", shlex.join(command("322x242:d=0.08", "deshake_opencl")))


def gegl() -> Iterator[Job]:
    def command(operations: str) -> list[str]:
        picture = "ffmpeg -v error -f lavfi -i testsrc2=322x242 -frames 1 -y in.png"
        pixels = "ffmpeg -v error -i out.png -pix_fmt rgb24 -f rawvideo -y result"
        return ["sh", "-c", f"{picture} && gegl in.png -o out.png -- {operations} && {pixels}"]

    yield job("gegl/filters", command(GEGL_FILTERS), Reference("B", 1, share=0.99))
    # These two compare floats, so rounding decides some pixels.
    for name in ("oilify", "noise-reduction"):
        yield job(f"gegl/{name}", command(name), Reference("B", 1, share=0.95))


def opencv() -> Iterator[Job]:
    from .programs.opencv_functions import FUNCTIONS

    for name in FUNCTIONS:
        # PoCL aborts in `HoughLines`.
        device = {"OPENCV_OPENCL_DEVICE": "disabled" if name == "hough" else ":CPU:"}
        # The host's `HoughLines` differs by 3 lines of 1424, and a race in DIS flow makes the order matter.
        reference = Reference("f", {"hough": 5e-3, "dis": 0.15}.get(name, 1e-4), device)
        yield job(f"opencv/{name}", script(sys.executable, "opencv_functions", name), reference)
    dnn = job("opencv/dnn", script(sys.executable, "opencv_dnn"))
    yield dnn
    yield from imitating(dnn, "intel")


def script(python: str, name: str, *arguments: str) -> list[str]:
    return [python, "-B", str(PROGRAMS / f"{name}.py"), *arguments]


def applications() -> Iterator[Job]:
    """Only when scripts/suites has installed them."""
    if not (directory := os.environ.get("APPLICATIONS")):
        return
    python = f"{directory}/python/bin/python"
    yield from hashcat()
    yield from ffmpeg()
    yield from opencv()
    gromacs = job("gromacs", script(python, "gromacs_water", f"{directory}/gromacs/bin/gmx"))
    yield from imitating(gromacs, "nvidia", "amd")
    openmm = job("openmm", script(python, "openmm_water"))
    yield openmm
    yield from imitating(openmm, "nvidia", "amd")
    dpnp = script(f"{os.environ['SYCL_LIBRARIES']}/bin/python", "dpnp_check")
    yield job("dpnp/gpu", [*dpnp, "sorts"])
    yield job("dpnp/cpu", [*dpnp, "onemkl", "cpu"])
    yield job("pyfai", script(python, "pyfai_integrate"))
    silx = job("silx", [python, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", "--pyargs", *SILX_TESTS])
    yield replace(silx, score=pytest_score)
    yield succeeding("sasmodels", f"{shlex.quote(python)} -B -m sasmodels.model_test -e opencl sphere cylinder")
    yield job("reikna", script(python, "reikna_algorithms"))
    yield job("halide", script(python, "halide_blur"))
    yield job("tinygrad", script(python, "tinygrad_train"), Reference("f", 1e-5))
    # pyclesperanto's loader takes only a directory of drivers.
    drivers = {"OCL_ICD_VENDORS": f"{directory}/pocl/"}
    yield job("pyclesperanto", script(python, "clesperanto_labels"), Reference("f", 1e-5, drivers))
    yield from gegl()
    yield replace(job("clfft", ["clFFT-client", "-x", "1024", "-p", "1"]), score=last_verdict(r"Test \*+(PASS|FAIL)"))
    yield succeeding("clpeak", "clpeak --kernel-latency")
    yield job("viennacl", [f"{directory}/viennacl_solvers"])
    yield job("boost-compute", [f"{directory}/boost_compute"])
    yield job("ocl", [f"{directory}/ocl/target/debug/ocl-overrun"])
