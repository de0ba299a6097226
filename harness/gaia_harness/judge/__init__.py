"""Both gates, and the process that runs them."""
