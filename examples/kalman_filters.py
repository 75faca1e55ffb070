"""A bank of Kalman filters in plain JAX, before and after `manymat.jax.enable()`.

Each filter tracks one target's position and velocity in space. It has its own sensor, which sees
the position along its own axes, with its own noise and at its own rate.
"""

import argparse
import time
from typing import NamedTuple

import jax
import jax.numpy as jnp
import jax.scipy.linalg
import numpy as np

import manymat

STEPS = 40


class Model(NamedTuple):
    motion: jax.Array  # (6, 6)
    motion_noise: jax.Array
    sensor: jax.Array  # (3, 6)
    sensor_noise: jax.Array


Belief = tuple[jax.Array, jax.Array]  # A mean and a covariance.


def track(model: Model, readings: jax.Array) -> tuple[jax.Array, jax.Array]:
    """One target's last state, and the log-likelihood of its readings."""

    def step(belief: Belief, reading: jax.Array) -> tuple[Belief, jax.Array]:
        mean = model.motion @ belief[0]
        covariance = model.motion @ belief[1] @ model.motion.T + model.motion_noise
        surprise = reading - model.sensor @ mean
        seen = model.sensor @ covariance
        factor = jnp.linalg.cholesky(seen @ model.sensor.T + model.sensor_noise)
        gain = jax.scipy.linalg.cho_solve((factor, True), seen).T
        whitened = jax.scipy.linalg.solve_triangular(factor, surprise, lower=True)
        likelihood = -whitened @ whitened / 2 - jnp.log(jnp.diag(factor)).sum()
        return (mean + gain @ surprise, covariance - gain @ seen), likelihood

    (mean, _), likelihoods = jax.lax.scan(step, (jnp.zeros(6), jnp.eye(6)), readings)
    return mean, likelihoods.sum()


def simulate(targets: int) -> tuple[Model, jax.Array, jax.Array]:
    """The models, their readings, and the targets' last states."""
    random = np.random.default_rng(0)
    interval, noise = random.uniform(0.1, 0.5, (2, targets, 1, 1))
    motion = np.eye(6) + interval * np.eye(6, k=3)
    sensor = np.linalg.qr(random.normal(size=(targets, 3, 3))).Q @ np.eye(3, 6)
    state = random.normal(size=(targets, 6, 1))
    readings = []
    for _ in range(STEPS):
        state = motion @ state + 0.1 * interval * random.normal(size=state.shape)
        readings.append(sensor @ state + noise * random.normal(size=(targets, 3, 1)))
    parts = motion, (0.1 * interval) ** 2 * np.eye(6), sensor, noise**2 * np.eye(3)
    return (
        Model(*map(jnp.asarray, parts)),
        jnp.asarray(np.hstack([r.mT for r in readings])),
        state[..., 0],
    )


def run(label: str, models: Model, readings: jax.Array, truth: jax.Array) -> float:
    track_all = jax.jit(jax.vmap(track))
    times = []
    for _ in range(4):  # The first compiles.
        start = time.perf_counter()
        states, likelihoods = jax.block_until_ready(track_all(models, readings))
        times.append(time.perf_counter() - start)
    error = jnp.sqrt(jnp.mean((states - truth)[:, :3] ** 2))
    print(
        f"{label}: {1000 * min(times):7.1f} ms, position error {error:.3f}, "
        f"log-likelihood {likelihoods.mean():.2f}"
    )
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    is_cpu = jax.default_backend() == "cpu"
    parser.add_argument("--targets", type=int, default=20_000 if is_cpu else 200_000)
    jax.config.update("jax_default_matmul_precision", "highest")
    data = simulate(parser.parse_args().targets)
    before = run("before", *data)
    manymat.jax.enable()
    after = run("after ", *data)
    print(f"{before / after:.1f} times as fast on {jax.devices()[0].device_kind}")


if __name__ == "__main__":
    main()
