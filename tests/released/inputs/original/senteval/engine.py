"""Only its presence is checked when a sweep with evaluator=senteval is planned."""
