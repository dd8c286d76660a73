"""DICE colours a graph, and says which vertices it found to depend on each other."""

import mixdice as md

problem = md.problems.graph_colouring(50, seed=0)
print("Colouring 50 vertices with 3 colours, so that as many edges as possible join two colours.")
for method in ("random", "dice"):
    result = md.maximize(
        problem, problem.space, 10_000, method=method, seed=0, vectorized=True, progress=True
    )
    print(f"{method}: {result.value:.0f} edges")

pairs = {
    tuple(sorted((name, other))): strength
    for name, others in result.model.dependencies.items()
    for other, strength in others.items()
}
print("The strongest dependencies in DICE's model:")
for first, second in sorted(pairs, key=lambda pair: -abs(pairs[pair]))[:3]:
    print(f"  {first} and {second}: {pairs[first, second]:+.2f}")
print()
