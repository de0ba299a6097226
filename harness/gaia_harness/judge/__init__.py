"""Both gates, the process that runs them, and the server that forks every process."""
