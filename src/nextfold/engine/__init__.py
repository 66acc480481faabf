"""Plain mljar-supervised, "the engine": unmodified, through its public API, in its own process.

It has traps on custom folds, which docs/mljar.md lists. They are closed from outside:

- `options` chooses its keywords, and leaves out the algorithms that a table would mislead.
- `handover` turns our rows into a table that it reads correctly, and its answers back into ours.
- `job` lays out the rows and folds that it trains on, with `texts` for free text.
- `log_scale` keeps it from taking the target's logarithm where that does harm.
- `training` ends it at its deadline, and chooses its winner against the true targets.
- `folder` reads and finishes its folder, and `model` predicts with the winner.
- `worker` is the only importer of `supervised`, and runs in one of the `processes`.

Nothing is imported here, so that a process can start before the heavy libraries load.
"""
