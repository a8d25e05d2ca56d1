"""SentEval's `SE` on our classifiers, and the original package on our features."""
