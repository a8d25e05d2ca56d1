defaults: [borep, _self_]
_target_: tests.launch.gated.GatedBOREP
