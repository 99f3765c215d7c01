"""What SAT solvers and samplers print."""
