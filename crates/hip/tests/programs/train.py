"""Trains one small network on tinygrad's HIP device and on its CPU device, and compares the losses."""

import numpy as np
from tinygrad import Context, Tensor, nn


def train(device: str) -> list[float]:
    random = np.random.default_rng(0)
    inputs = random.normal(size=(64, 16))
    x, y = Tensor(inputs.astype("f4"), device=device), Tensor(inputs[:, :4].argmax(1).astype("i4"), device=device)
    weights = [Tensor(random.normal(0, 0.3, shape).astype("f4"), device=device) for shape in ((16, 32), (32, 4))]
    optimizer, losses = nn.optim.SGD(weights, lr=0.3, momentum=0.5), []
    with Context(TRAINING=1):
        for _ in range(20):
            optimizer.zero_grad()
            loss = ((x @ weights[0]).relu() @ weights[1]).sparse_categorical_crossentropy(y).backward()
            losses.append(float(loss.item()))
            optimizer.step()
    return losses


emulated, expected = train("HIP"), train("CPU")
np.testing.assert_allclose(emulated, expected, rtol=1e-4)
assert emulated[-1] < emulated[0] / 4
print(
    f"tinygrad's loss falls from {emulated[0]:.6f} to {emulated[-1]:.6f}, and on its CPU device to {expected[-1]:.6f}"
)
