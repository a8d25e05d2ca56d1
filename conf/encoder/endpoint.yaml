_target_: untrained.Endpoint
