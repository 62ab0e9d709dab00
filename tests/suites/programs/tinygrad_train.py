"""Trains a small network for five steps with tinygrad, and saves the losses as floats in the file `result`."""

import numpy
from tinygrad import Context, Tensor, nn

Tensor.manual_seed(1)
random = numpy.random.default_rng(1)
pictures = Tensor(random.normal(size=(16, 1, 14, 14)).astype("f4"))
labels = Tensor(random.integers(0, 10, 16).astype("i4"))
convolution = nn.Conv2d(1, 8, 3)
linear = nn.Linear(8 * 36, 10)
optimizer = nn.optim.SGD(nn.state.get_parameters([convolution, linear]), 0.05)
losses = []
with Context(TRAINING=1):
    for _ in range(5):
        optimizer.zero_grad()
        scores = linear(convolution(pictures).relu().max_pool2d().flatten(1))
        loss = scores.sparse_categorical_crossentropy(labels).backward()
        optimizer.step()
        losses.append(loss.item())
numpy.array(losses, "f4").tofile("result")
