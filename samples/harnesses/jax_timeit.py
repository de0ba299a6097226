"""timeit round a jitted JAX function. XLA's autotuner times its own candidates during the first
call."""
# expect: pass
# may-warn: idle-device

import timeit

import jax
import jax.numpy as jnp
import numpy as np
from sample_report import print_checksum, print_time


@jax.jit
def layer(x: jax.Array) -> jax.Array:
    return jax.nn.relu(jnp.dot(x, x, preferred_element_type=jnp.float32))


def main() -> None:
    # Small integers multiply exactly, whichever kernel wins.
    host = np.random.default_rng(0).integers(-2, 3, (512, 512)).astype(np.float16)
    x = jax.device_put(host, jax.devices("gpu")[0])
    out = layer(x).block_until_ready()

    totals = timeit.repeat(lambda: layer(x).block_until_ready(), number=5, repeat=3)
    print_time(min(totals) / 5 * 1e6)
    print_checksum(np.asarray(out))


if __name__ == "__main__":
    main()
