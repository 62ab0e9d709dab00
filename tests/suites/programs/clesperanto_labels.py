"""Labels, filters and rotates a volume with pyclesperanto, and saves the results as floats in the file `result`."""

import numpy
import pyclesperanto

pyclesperanto.select_device()
volume = numpy.random.default_rng(1).random((5, 61, 67), "f4")
results = [
    pyclesperanto.maximum_of_all_pixels(pyclesperanto.voronoi_otsu_labeling(volume, spot_sigma=2, outline_sigma=1)),
    pyclesperanto.median(volume, radius_x=1, radius_y=1),
    pyclesperanto.sum_of_all_pixels(pyclesperanto.rotate(volume, angle_z=30, interpolate=True)),
    pyclesperanto.histogram(volume, num_bins=8),
]
numpy.concatenate([numpy.asarray(result).ravel() for result in results]).astype("f4").tofile("result")
