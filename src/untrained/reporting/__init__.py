"""From the results table to the paper's tables, its figure, and a page with everything."""
