"""How much of an encoder's score is free: matched baselines, intervals and leak checks."""
