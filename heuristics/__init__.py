"""How to search: one annealing loop with a tabu list, and the problems that it is run on."""
