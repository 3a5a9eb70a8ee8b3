"""The book's mathematics as short dense functions: arrays in, arrays out.

They are for reading, teaching and checking on small problems; the estimators are for real work.
Numbered theorems, algorithms and equations are those of Bartan and Pilanci (2022), or for the
sparse functions of Wu, Wipf and Yun (2015).
``docs/theory.md`` lists each name with the chapter that derives it.
"""

from nfda.theory._algorithms import algorithm_1, algorithm_2, algorithm_3, algorithm_4
from nfda.theory._cones import split_along_gate
from nfda.theory._decay import correlation_bound, decay_cost, decay_floor, network_residual
from nfda.theory._eigen import lift_poly, quadratic_neurons
from nfda.theory._enumeration import all_gates
from nfda.theory._equivalence import penalised_separations, weighted_ridge
from nfda.theory._fisher import binary_lda, multiclass_lda, scatter_matrices
from nfda.theory._kernel import gate_kernel, left_out_outputs
from nfda.theory._lasso import group_lasso, lambda_max, sparse_problem
from nfda.theory._logdet import logdet_cost, logdet_descent
from nfda.theory._numbers import slice_labels, target_lda
from nfda.theory._patches import convolutional_fda, lift_patches, series_patches
from nfda.theory._patterns import count_patterns, lift_relu, with_ones
from nfda.theory._program import split_by_program
from nfda.theory._scoring import class_scores, log_objective_bounds
from nfda.theory._squares import square_fda

__all__ = [
    "algorithm_1",
    "algorithm_2",
    "algorithm_3",
    "algorithm_4",
    "all_gates",
    "binary_lda",
    "class_scores",
    "convolutional_fda",
    "correlation_bound",
    "count_patterns",
    "decay_cost",
    "decay_floor",
    "gate_kernel",
    "group_lasso",
    "lambda_max",
    "left_out_outputs",
    "lift_patches",
    "lift_poly",
    "lift_relu",
    "log_objective_bounds",
    "logdet_cost",
    "logdet_descent",
    "multiclass_lda",
    "network_residual",
    "penalised_separations",
    "quadratic_neurons",
    "scatter_matrices",
    "series_patches",
    "slice_labels",
    "sparse_problem",
    "split_along_gate",
    "split_by_program",
    "square_fda",
    "target_lda",
    "weighted_ridge",
    "with_ones",
]
