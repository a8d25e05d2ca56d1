_target_: untrained.HubEncoder
