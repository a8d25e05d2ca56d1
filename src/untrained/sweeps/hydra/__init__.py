"""From Hydra's command line and config files to requests."""
