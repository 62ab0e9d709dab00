"""Applies one OpenCV filter through OpenCL and on the host, and compares the two."""

import sys
from collections.abc import Callable
from typing import Any

import cv2
import numpy

# For each filter: the channels of its input, the call, and by how much rounding may make the results differ.
FILTERS: dict[str, tuple[int, Callable[[Any], Any], int]] = {
    "blur-grey": (1, lambda image: cv2.GaussianBlur(image, (5, 5), 1.5), 0),
    "blur-colour": (3, lambda image: cv2.GaussianBlur(image, (5, 5), 1.5), 1),
    "sobel": (1, lambda image: cv2.Sobel(image, cv2.CV_16S, 1, 0), 0),
    "resize": (3, lambda image: cv2.resize(image, None, fx=0.7, fy=0.7), 1),
    "grey": (3, lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), 0),
    "median": (1, lambda image: cv2.medianBlur(image, 3), 0),
    "equalize": (1, lambda image: cv2.equalizeHist(image), 0),
}


def main() -> None:
    channels, apply, tolerance = FILTERS[sys.argv[1]]
    worst = 0
    # OpenCV has other kernels for sizes that its vectors do not divide.
    for height, width in [(256, 256), (173, 211)]:
        image = numpy.random.default_rng(1).integers(0, 200, (height, width, channels), numpy.uint8).squeeze()
        on_device = apply(cv2.UMat(image)).get()
        on_host = apply(image)
        worst = max(worst, numpy.abs(on_device.astype(int) - on_host).max())
    print(f"largest difference: {worst}\nverdict: {'pass' if worst <= tolerance else 'fail'}")


main()
