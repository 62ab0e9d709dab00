"""Integrates a diffraction image with pyFAI, through OpenCL and on the host."""

import numpy
from pyFAI.azimuthalIntegrator import AzimuthalIntegrator

integrator = AzimuthalIntegrator(0.1, 0.01, 0.01, pixel1=1e-4, pixel2=1e-4, wavelength=1e-10)
image = numpy.random.default_rng(1).poisson(100, (200, 220)).astype("f4")
differences = []
for split, algorithm in (("no", "histogram"), ("bbox", "csr"), ("bbox", "lut")):
    methods = [(split, algorithm, engine) for engine in ("cython", "opencl")]
    host, device = (integrator.integrate1d(image, 100, method=method, unit="2th_deg") for method in methods)
    differences.append(abs(device.intensity - host.intensity).max())
# These two give the mean of the noise, whatever they leave out.
clipped = integrator.sigma_clip_ng(image, 100, method=("no", "csr", "opencl"), error_model="poisson", unit="2th_deg")
median = integrator.medfilt1d(image, 64, 64, method=("bbox", "csr", "opencl"), unit="2th_deg")
means = [clipped.intensity.mean(), median.intensity.mean()]
print(differences, means)
print("verdict:", "pass" if max(differences) < 0.01 and all(95 < mean < 105 for mean in means) else "fail")
