"""Right kernels with arrays that are meant to be longer, square or laid out in two ways."""
import numpy as np
from numba import njit


@njit
def bin_of(edges, value, n):
    for i in range(n):
        if value < edges[i]:
            continue
        if value >= edges[i + 1]:  # finding: none
            continue
        return i
    return -1


@njit
def split_edges(edges, low, high):
    for i in range(len(low)):
        low[i] = edges[i]
        high[i] = edges[i + 1]  # finding: none


@njit
def row_sums(offsets, values, out):
    for row in range(len(out)):
        k = offsets[row]
        end = offsets[row + 1]  # finding: none
        while k < end:
            out[row] += values[k]
            k += 1


@njit
def divergence(flux, mask, out):
    for i in range(len(out)):
        if mask[i]:
            out[i] = flux[i + 1] - flux[i]  # finding: none


@njit
def march(history, rate, steps):
    for t in range(steps):
        before, after = history[t], history[t + 1]  # finding: none
        for k in range(len(before)):
            after[k] = before[k] * rate


@njit
def count_and_members(members, rows):
    for i in range(len(rows)):
        rows[i, 0] = members[i, 0]
        for j in range(members[i, 0]):
            rows[i, j + 1] = j  # finding: none


@njit
def interior_of_a_padded_array(x, padded):
    for i in range(len(x)):
        if x[i] > 0:
            padded[i + 1] = x[i]  # finding: none
        else:
            padded[i + 1] = 0.0  # finding: none


@njit
def table_by_count(x, logs):
    total = 0.0
    for i in range(len(x)):
        count = i + 1
        total += x[i] * logs[count]  # finding: none
    return total


@njit
def horner(coefficients, degree, x):
    total = 0.0
    for k in range(degree + 1):
        total = total * x + coefficients[k]  # finding: none
    return total


@njit
def simplex_values(vertices):
    n = vertices.shape[1]
    values = np.empty(n + 1)
    for i in range(n + 1):
        values[i] = vertices[i].sum()  # finding: none
    return values


@njit
def cells_to_nodes(cells, nodes):
    n = len(cells)
    for i in range(n + 1):
        nodes[i] = cells[max(i - 1, 0)] + cells[min(i, n - 1)]  # finding: none


@njit
def nearest_neighbour(distances, source, seen):
    best = -1
    for j in range(len(distances)):
        if not seen[j] and (best < 0 or distances[source, j] < distances[source, best]):  # finding: none
            best = j
    return best


@njit
def border_of_a_square(grid, n):
    for i in range(n):
        grid[0, i] = 0.0  # finding: none
        grid[i, 0] = 0.0  # finding: none
        grid[-1, i] = 0.0  # finding: none
        grid[i, -1] = 0.0  # finding: none


@njit
def add_edge(weights, ends, k):
    u, v = ends[k, 0], ends[k, 1]
    if weights[u, v] == 0:  # finding: none
        weights[u, v] = 1.0  # finding: none
        weights[v, u] = 1.0  # finding: none


@njit
def detour(distances, tour, k):
    u, v, w = tour[k - 1], tour[k], tour[k + 1]
    longer = distances[u, v]  # finding: none
    longer += distances[v, w]  # finding: none
    return longer - distances[u, w]  # finding: none


@njit
def rotate(matrix, p, q, n):
    for k in range(n):
        matrix[k, p], matrix[k, q] = matrix[k, q], matrix[k, p]  # finding: none
    for k in range(n):
        matrix[p, k], matrix[q, k] = matrix[q, k], matrix[p, k]  # finding: none


@njit
def transposed_copy(source, target, n, m):
    for i in range(n):
        for j in range(m):
            if source[i, j] > 0:
                target[j, i] = source[i, j]  # finding: none


@njit
def payoffs_of_two_players(payoffs, n, m):
    total = 0.0
    for i in range(n):
        for j in range(m):
            total += payoffs[0][i, j]  # finding: none
            total += payoffs[1][j, i]  # finding: none
    return total


@njit
def asserted_square(a):
    assert a.shape[0] == a.shape[1]
    for i in range(a.shape[1]):
        if a[i, 0] > 0:  # finding: none
            a[i, 1] = 0.0  # finding: none


@njit
def interpolate(k, where, n):
    values, slopes = np.ones(n), np.ones(n - 1)
    cell = where[k]
    return values[cell] + values[cell + 1] * slopes[cell]  # finding: none


@njit
def offsets_of_rows(dense, offsets):
    count = 0
    for row in range(dense.shape[0]):
        for column in range(dense.shape[1]):
            if dense[row, column] != 0:
                count += 1
        offsets[row + 1] = count  # finding: none


@njit
def lower_triangle(x, y, is_same):
    table = np.zeros((len(x), len(y)))
    for i in range(len(x)):
        for j in range(i if is_same else 0):
            table[i, j] = x[i] * y[j]  # finding: none
    if is_same:
        for i in range(len(x)):
            for j in range(i):
                table[i, j] += 1.0  # finding: none
    return table


@njit
def partition(x, low, high, pivot):
    while low < high:
        while low < high and x[low] < pivot:
            low += 1
        while low < high and x[high] >= pivot:  # finding: none
            high -= 1
        x[low], x[high] = x[high], x[low]


@njit
def back_substitution(r, x):
    n = r.shape[1]
    for i in range(n - 1, -1, -1):
        for j in range(i + 1, n):
            x[i] -= r[i, j] * x[j]  # finding: none
