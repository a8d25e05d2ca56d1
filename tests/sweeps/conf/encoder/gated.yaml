defaults: [borep, _self_]
_target_: tests.sweeps.gated.GatedBOREP
