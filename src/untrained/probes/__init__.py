"""Features and labels -> scores: SentEval's schemes, and the back ends that train for them."""
