"""The tasks of today's embedding models, as raw text: by name, or from the `mteb` package."""
