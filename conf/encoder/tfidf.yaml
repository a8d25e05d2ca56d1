_target_: untrained.TFIDF
