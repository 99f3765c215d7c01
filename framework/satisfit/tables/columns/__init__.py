"""Step 3: what each column holds. These are heuristics: `learn` shows them, and options override them."""
