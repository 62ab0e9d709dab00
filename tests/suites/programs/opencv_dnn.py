"""Runs a small convolutional network with OpenCV's dnn, through OpenCL and on the host."""

import cv2
import numpy

LAYER = "[convolutional]\nfilters=16\nsize=3\nstride=1\npad=1\nactivation=leaky\n[maxpool]\nsize=2\nstride=2\n"
NETWORK = "[net]\nwidth=30\nheight=30\nchannels=3\n" + 2 * LAYER + "[avgpool]\n[softmax]\n"

random = numpy.random.default_rng(1)
weights = numpy.array([0, 1, 0, 0], "i4").tobytes() + random.normal(0, 0.2, 4000).astype("f4").tobytes()
picture = random.random((1, 3, 30, 30), "f4")
results = []
for target in (cv2.dnn.DNN_TARGET_CPU, cv2.dnn.DNN_TARGET_OPENCL):
    network = cv2.dnn.readNetFromDarknet(numpy.frombuffer(NETWORK.encode(), "u1"), numpy.frombuffer(weights, "u1"))
    network.setPreferableTarget(target)
    network.setInput(picture)
    results.append(network.forward())
print("verdict:", "pass" if abs(results[0] - results[1]).max() < 1e-5 else "fail")
