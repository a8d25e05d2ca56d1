_target_: untrained.BM25
