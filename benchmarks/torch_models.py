"""The zoo's networks as someone who cares for speed would write them in PyTorch, for `speed.py`.

Each module's `forward` gives the loss of a batch of flat images and their labels.
"""

import itertools
import time
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

_DECAY = 1e-6


def chain(*widths: int, last: bool = True) -> nn.Sequential:
    """Dense layers with sigmoids, after the last one too if `last`."""
    stack = [
        part for pair in itertools.pairwise(widths) for part in (nn.Linear(*pair), nn.Sigmoid())
    ]
    return nn.Sequential(*(stack if last else stack[:-1]))


def sparsity(mean: Tensor) -> Tensor:
    mean = mean.clamp(1e-6, 1 - 1e-6)
    return 1e-4 * (0.1 * torch.log(0.1 / mean) + 0.9 * torch.log(0.9 / (1 - mean))).sum()


def correntropy(rebuilt: Tensor, x: Tensor) -> Tensor:
    return -torch.exp((rebuilt - x).square() / (-2 * 0.3**2)).mean()


def masked(x: Tensor) -> Tensor:
    return x * (torch.rand_like(x) >= 0.2)


def jittered(x: Tensor) -> Tensor:
    return torch.add(x, torch.randn_like(x), alpha=0.1)


class Autoencoder(nn.Module):
    def __init__(self, network: nn.Module, noise: Callable | None = None) -> None:
        super().__init__()
        self.network, self.noise = network, noise

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        return functional.mse_loss(self.network(self.noise(x) if self.noise else x), x)


class Sparse(nn.Module):
    decay = _DECAY

    def __init__(self, units: int) -> None:
        super().__init__()
        self.hidden, self.bias = nn.Linear(784, units), nn.Parameter(torch.zeros(784))

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        code = self.hidden(x).sigmoid()
        rebuilt = torch.addmm(self.bias, code, self.hidden.weight).sigmoid()
        return functional.mse_loss(rebuilt, x) + sparsity(code.mean(0))


class Convolutional(nn.Module):
    decay = _DECAY

    def __init__(self, stride: int, pool: int, loss: Callable = functional.mse_loss) -> None:
        super().__init__()
        reach, step = 7 + (pool - 1) * stride, pool * stride
        self.margin, self.pool, self.loss = (reach - 28) % step, pool, loss
        self.kernels = nn.Conv2d(1, 49, 7, stride)
        self.back = nn.ConvTranspose2d(49, 1, reach, step)

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        x = x.view(-1, 1, 28, 28)
        code = self.kernels(functional.pad(x, (0, self.margin) * 2) if self.margin else x)
        code = (functional.max_pool2d(code, self.pool) if self.pool > 1 else code).sigmoid()
        rebuilt = self.back(code)[:, :, :28, :28].sigmoid()
        return self.loss(rebuilt, x) + sparsity(code.mean((0, 2, 3)))


class RBM(Sparse):
    decay = 0.0

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        drives = self.hidden(x)
        with torch.no_grad():
            states = torch.bernoulli(drives.sigmoid())
            rebuilt = torch.addmm(self.bias, states, self.hidden.weight).sigmoid()
        softplus = functional.softplus(self.hidden(rebuilt)) - functional.softplus(drives)
        return (softplus.sum() + (rebuilt - x).sum(0) @ self.bias) / len(x)


class Classifier(nn.Module):
    def __init__(self, frozen: bool) -> None:
        super().__init__()
        self.network = chain(784, 256, 10, last=False)
        self.network[0].requires_grad_(not frozen)

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        return functional.cross_entropy(self.network(x), y)


class Discriminant(nn.Module):
    """aezoo's default network for these digits as images, or for a table of `columns`."""

    def __init__(self, columns: int | None = None) -> None:
        super().__init__()

        def dense(*pair: int) -> list[nn.Module]:
            return [nn.Linear(*pair, bias=False), nn.BatchNorm1d(pair[1]), nn.ReLU(True)]

        if columns:
            pairs = itertools.pairwise([columns, *[192] * 5])
            stack, width, back = [part for pair in pairs for part in dense(*pair)], 192, 128
            self.directions = torch.randn(columns, columns) / columns
        else:
            stack = [
                nn.Conv2d(1, 32, 3, 2, 1),
                nn.ReLU(True),
                nn.Conv2d(32, 64, 3, 2, 1, bias=False),
            ]
            stack += [nn.BatchNorm2d(64), nn.ReLU(True), Flatten(), *dense(3136, 256)]
            width = back = 256
        self.columns, size = columns, columns or 784
        self.encoder = nn.Sequential(*stack, nn.Linear(width, 32))
        self.decoder = nn.Sequential(nn.Linear(32, back), nn.ReLU(True), nn.Linear(back, size))
        self.points, self.centers = nn.Parameter(torch.randn(26, 32) / 6), torch.rand(26, size)
        self.to(memory_format=torch.channels_last)

    def corrupt(self, x: Tensor) -> Tensor:
        if self.columns:
            noise = torch.randn_like(x) @ self.directions + 0.12 * torch.randn_like(x)
            return x + torch.randn(len(x), 1).abs() * noise
        rows, columns = (torch.arange(28) + torch.randint(-1, 2, (2, len(x), 1))).clamp(0, 27)
        sources = (28 * rows[:, :, None] + columns[:, None, :]).flatten(1)
        return x.gather(1, sources).view(-1, 28, 28, 1).permute(0, 3, 1, 2)

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        code = self.encoder(self.corrupt(x))
        logits = -10 * torch.log1p((code[:, None] - self.points).square().sum(2) / 20)
        loss = functional.mse_loss(self.decoder(code), torch.lerp(x, self.centers[y], 0.5))
        return loss + functional.cross_entropy(logits, y, label_smoothing=0.05)


class Flatten(nn.Module):
    """In the order in which the values lie, so that nothing is copied."""

    def forward(self, maps: Tensor) -> Tensor:
        return maps.permute(0, 2, 3, 1).flatten(1)


def trainer(
    model: nn.Module, x: np.ndarray, y: np.ndarray, batch_size: int, compiled: bool = False
) -> Callable[[int], list[float]]:
    """A function that trains some epochs, and gives the milliseconds of each."""
    rows, labels = torch.from_numpy(x).flatten(1), torch.from_numpy(y).long()
    parameters = [each for each in model.parameters() if each.requires_grad]
    optimizer = torch.optim.Adam(parameters, weight_decay=getattr(model, "decay", 0), fused=True)
    loss_of = torch.compile(model, dynamic=False) if compiled else model

    def epoch() -> float:
        began = time.perf_counter()
        for batch in torch.randperm(len(rows)).split(batch_size):
            # A short last batch would be compiled anew.
            loss = (loss_of if len(batch) == batch_size else model)(rows[batch], labels[batch])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        return 1000 * (time.perf_counter() - began)

    return lambda epochs: [epoch() for _ in range(epochs)]
