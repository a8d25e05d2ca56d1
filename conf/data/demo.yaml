_target_: untrained.tasks.sources.DemoData
rows: 400 # about the training rows of each task
