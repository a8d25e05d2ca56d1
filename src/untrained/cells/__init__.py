"""From configs to cells, from cells to jobs, and running one job."""
