_target_: untrained.probes.protocol.Protocol
