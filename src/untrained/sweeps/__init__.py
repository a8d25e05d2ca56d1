"""From a request to cells, from cells to jobs, and running them."""
