"""Tables, plots and pages for any results."""
