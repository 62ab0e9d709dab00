"""Runs one of OpenCV's larger functions through OpenCL, and saves its result as floats in the file `result`."""

import sys
from collections.abc import Callable
from typing import Any

import cv2
import numpy

noise = numpy.random.default_rng(1).integers(0, 256, (243, 325), numpy.uint8)
grey = cv2.normalize(cv2.GaussianBlur(noise, (0, 0), 2), None, 0, 255, cv2.NORM_MINMAX)
moved = numpy.roll(grey, 2, 1)
colour = cv2.merge([grey, moved, grey[::-1].copy()])
real = grey.astype(numpy.float32)
points = numpy.array([[[50, 60]], [[200, 100]], [[2, 3]]], numpy.float32)

FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "bilateral": lambda on: cv2.bilateralFilter(on(grey), 7, 30, 3),
    "canny": lambda on: cv2.Canny(on(grey), 50, 120),
    "clahe": lambda on: cv2.createCLAHE(2, (8, 8)).apply(on(grey)),
    "denoise": lambda on: cv2.fastNlMeansDenoising(on(grey[:64, :80].copy())),
    "dft": lambda on: cv2.dft(on(real[:240, :320].copy()), flags=cv2.DFT_COMPLEX_OUTPUT),
    "dis": lambda on: cv2.DISOpticalFlow_create(0).calc(on(grey), on(moved), None),
    "farneback": lambda on: cv2.calcOpticalFlowFarneback(on(grey), on(moved), None, 0.5, 2, 13, 2, 5, 1.1, 0),
    "features": lambda on: len(on_host(cv2.goodFeaturesToTrack(on(grey), 50, 0.01, 5))),
    "harris": lambda on: cv2.cornerHarris(on(grey), 3, 3, 0.04),
    "hough": lambda on: len(on_host(cv2.HoughLines(on(cv2.Canny(grey, 50, 120)), 1, numpy.pi / 90, 90))),
    "integral": lambda on: cv2.integral(on(grey)),
    "lucas-kanade": lambda on: cv2.calcOpticalFlowPyrLK(on(grey), on(moved), on(points), None)[0],
    "match": lambda on: cv2.matchTemplate(on(grey), on(grey[20:36, 30:46].copy()), cv2.TM_CCOEFF_NORMED),
    "min-max": lambda on: cv2.minMaxLoc(on(real))[:2],
    "mog2": lambda on: cv2.createBackgroundSubtractorMOG2().apply(on(colour)),
    "open": lambda on: cv2.morphologyEx(on(grey), cv2.MORPH_OPEN, numpy.ones((5, 5), numpy.uint8)),
    "orb": lambda on: len(cv2.ORB_create(100).detectAndCompute(on(grey), None)[0]),
    "pyramid": lambda on: cv2.pyrUp(cv2.pyrDown(on(colour))),
    "warp": lambda on: cv2.warpAffine(on(colour), cv2.getRotationMatrix2D((160, 120), 20, 1), (325, 243)),
}


def on_host(result: Any) -> Any:
    return numpy.asarray(result.get() if isinstance(result, cv2.UMat) else result, numpy.float32)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    on_host(FUNCTIONS[sys.argv[1]](cv2.UMat if cv2.ocl.useOpenCL() else numpy.asarray)).tofile("result")
