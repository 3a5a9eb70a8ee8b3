"""Neural and sparse Fisher discriminant analysis, derived in notebooks."""

from nfda import theory
from nfda._estimators.column_encoder import ColumnEncoder
from nfda._estimators.compact_fda import CompactFDA
from nfda._estimators.fisher_lda import FisherLDA
from nfda._estimators.loading import load
from nfda._estimators.neural_fda import NeuralFDA
from nfda._estimators.patch_fda import ImageFDA, SeriesFDA
from nfda._estimators.sparse_lda import PenalizedLDA, SparseLDA, SparseLDACV
from nfda._estimators.tabular_fda import TabularFDA
from nfda._estimators.tabular_regressor import TabularFDARegressor
from nfda._fisher.ratio import fisher_ratio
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
    "SparseLDA",
    "SparseLDACV",
    "TabularFDA",
    "TabularFDARegressor",
    "fisher_ratio",
    "load",
    "theory",
]
__version__ = "0.1.0"
