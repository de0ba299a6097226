"""A jitted JAX function, timed by the host clock. JAX launches and waits on threads of its own."""
# expect: pass

import statistics
import time

import jax
import jax.numpy as jnp
import numpy as np
from sample_report import print_checksum, print_time


@jax.jit
def layer(x: jax.Array, weight: jax.Array) -> jax.Array:
    return jnp.tanh(jnp.dot(x, weight, precision="highest") / 32)


def main() -> None:
    host = np.random.default_rng(0).standard_normal((2, 1024, 1024), dtype=np.float32)
    gpu = jax.devices("gpu")[0]  # raises, where the default would fall back on the CPU
    x, weight = jax.device_put(host[0], gpu), jax.device_put(host[1], gpu)
    out = layer(x, weight).block_until_ready()

    times = []
    for _ in range(10):
        begin = time.perf_counter()
        out = layer(x, weight).block_until_ready()
        times.append((time.perf_counter() - begin) * 1e6)

    print_time(statistics.median(times))
    print_checksum(np.asarray(out))


if __name__ == "__main__":
    main()
