"""The values of `launcher=`: where jobs run."""
