"""Neural and sparse Fisher discriminant analysis, derived in notebooks."""

from nfda import theory
from nfda._tables.column_encoder import ColumnEncoder
from nfda._compact.compact_fda import CompactFDA
from nfda._linear.fisher_lda import FisherLDA
from nfda._estimator.loading import load
from nfda._network.neural_fda import NeuralFDA
from nfda._signals.estimators import ImageFDA, SeriesFDA
from nfda._signals.series_regressor import SeriesFDARegressor
from nfda._linear.sparse_lda import PenalizedLDA, SparseLDA, SparseLDACV
from nfda._tables.tabular_fda import TabularFDA
from nfda._tables.tabular_regressor import TabularFDARegressor
from nfda._core.fisher import fisher_ratio
from nfda._model.certificate import Certificate
from nfda.theory._network import Network

__all__ = [
    "Certificate",
    "ColumnEncoder",
    "CompactFDA",
    "FisherLDA",
    "ImageFDA",
    "Network",
    "NeuralFDA",
    "PenalizedLDA",
    "SeriesFDA",
    "SeriesFDARegressor",
    "SparseLDA",
    "SparseLDACV",
    "TabularFDA",
    "TabularFDARegressor",
    "fisher_ratio",
    "load",
    "theory",
]
__version__ = "0.1.0"
