"""The server, and what it does to the processes that it forks."""
