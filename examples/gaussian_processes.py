"""Gaussian-process regression of many short series in plain PyTorch, before and after
`manymat.torch.enable()`.

Each series gets the noise level with the highest marginal likelihood, and then a prediction with
its variance at new times.
"""

import argparse
import time

import torch

import manymat

POINTS, QUERIES = 16, 8
NOISE_LEVELS = (0.03, 0.06, 0.12, 0.25, 0.5)


def kernel(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return (x[:, :, None] - y[:, None, :]).square_().mul_(-0.5).exp_()


def factor_with_noise(covariance: torch.Tensor, noise: torch.Tensor) -> torch.Tensor:
    covariance.diagonal(0, 1, 2).copy_(1 + noise**2)
    return torch.linalg.cholesky(covariance)


def regress(x: torch.Tensor, y: torch.Tensor, queries: torch.Tensor) -> tuple[torch.Tensor, ...]:
    """The posterior's mean and variance at the queries."""
    covariance = kernel(x, x)
    levels = torch.tensor(NOISE_LEVELS, device=x.device)
    likelihoods = []
    for noise in levels:
        factor = factor_with_noise(covariance, noise)
        fit = (y * torch.cholesky_solve(y[..., None], factor)[..., 0]).sum(1)
        likelihoods.append(-fit / 2 - factor.diagonal(0, 1, 2).log().sum(1))
    factor = factor_with_noise(covariance, levels[torch.stack(likelihoods, 1).argmax(1), None])
    weights = torch.linalg.solve_triangular(factor, kernel(x, queries), upper=False)
    whitened = torch.linalg.solve_triangular(factor, y[..., None], upper=False)
    return (weights.mT @ whitened)[..., 0], 1 - weights.square().sum(1)


def simulate(series: int, device: str) -> tuple[torch.Tensor, ...]:
    """Times, noisy values, query times, and the true values there."""
    torch.manual_seed(0)
    times = 5 * torch.rand(series, POINTS + QUERIES, device=device)
    phase, noise = torch.rand(2, series, 1, device=device)
    x, queries = times.split([POINTS, QUERIES], 1)
    y = torch.sin(x + 6 * phase) + 0.3 * noise * torch.randn_like(x)
    return x, y, queries, torch.sin(queries + 6 * phase)


def run(label: str, *data: torch.Tensor) -> float:
    *given, truth = data
    times = []
    for _ in range(4):  # The first warms up.
        start = time.perf_counter()
        mean, variance = regress(*given)
        error = (mean - truth).square().mean().sqrt().item()
        times.append(time.perf_counter() - start)
    print(
        f"{label}: {1000 * min(times):7.1f} ms, error {error:.3f}, "
        f"predicted error {variance.mean().sqrt():.3f}"
    )
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    parser.add_argument("--series", type=int, default=20_000 if device == "cpu" else 200_000)
    data = simulate(parser.parse_args().series, device)
    before = run("before", *data)
    manymat.torch.enable()
    after = run("after ", *data)
    print(f"{before / after:.1f} times as fast on {device}")


if __name__ == "__main__":
    main()
