_target_: untrained.vectors.sources.HubVectors
