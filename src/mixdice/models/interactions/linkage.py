"""The linkage tree of GOMEA (Thierens 2010), over the variables in which two points differ."""

import numpy as np

from mixdice._util.arrays import Array


def agreement(points: Array, reference: Array) -> Array:
    """For each pair of columns, how alike they are in where they depart from `reference`."""
    departs = (points != reference).astype(float)
    departs -= departs.mean(axis=0)
    departs /= np.linalg.norm(departs, axis=0) + 1e-12
    return abs(departs.T @ departs)


def clusters(similarity: Array) -> Array:
    """Masks of the inner nodes of the average-linkage tree, the most distinct first.

    A node is distinct if it formed long before it was merged into its parent.
    """
    from scipy.cluster.hierarchy import linkage

    size = len(similarity)
    if size < 3:
        return np.zeros((0, size), dtype=bool)
    merges = linkage(similarity.max() - similarity[np.triu_indices(size, 1)], "average")
    masks = np.eye(2 * size - 1, size, dtype=bool)
    born, lifetimes = np.append(np.zeros(size), merges[:, 2]), np.zeros(2 * size - 1)
    for node, children in enumerate(merges[:, :2].astype(int), size):
        masks[node] = masks[children].any(axis=0)
        lifetimes[children] = born[node] - born[children]
    order = size + np.argsort(-lifetimes[size:], kind="stable")
    return masks[order[lifetimes[order] > 1e-9]]
