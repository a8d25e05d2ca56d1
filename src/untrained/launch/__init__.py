"""The config schema, the sweeper, and all else that touches Hydra."""
