_target_: untrained.BOE
