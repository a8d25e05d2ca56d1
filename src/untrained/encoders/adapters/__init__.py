"""Other people's encoders as ours, and ours as scikit-learn's."""
