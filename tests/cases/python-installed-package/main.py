# A package builds its own file behind a generated head. The places are in the package, and the script's line is shown
# too. A suppression may name either.
# suppress: kind = "api-error"; file = "main.py"; source = "shifter.try_empty_buffer(context)"
import importlib
import sys
from pathlib import Path

import numpy
import pyopencl as cl

sys.path.append(str(Path(__file__).with_name("site-packages")))
shifter = importlib.import_module("shifter")

context = cl.create_some_context(interactive=False)
shifter.try_empty_buffer(context)
shifter.shift(cl.CommandQueue(context), numpy.arange(8, dtype="i4"), "-DFIXED" in sys.argv)  # expect: out-of-bounds
