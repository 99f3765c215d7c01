"""Drawing related tables from their plans: in blocks, parents first, and totals last."""
