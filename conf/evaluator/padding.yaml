_target_: untrained.paper.padding.PaddingShares
