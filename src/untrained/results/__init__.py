"""Result files, MLflow, the results table, and choosing winners on dev scores."""
