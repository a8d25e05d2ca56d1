_target_: untrained.tasks.sources.DemoData
