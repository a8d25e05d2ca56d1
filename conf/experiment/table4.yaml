# Table 4 chooses differently among the runs of Table 1.
defaults: [table1, _self_]
