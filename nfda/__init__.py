"""Neural and sparse Fisher discriminant analysis, derived in notebooks."""

from nfda._estimators.base import load
from nfda._estimators.fisher_lda import FisherLDA
from nfda._estimators.neural_fda import NeuralFDA
from nfda._fisher.ratio import fisher_ratio
from nfda._networks.certificate import Certificate
from nfda._networks.network import Network
from nfda._sparse.cross_validated import SparseLDACV
from nfda._sparse.estimators import PenalizedLDA, SparseLDA

__all__ = [
    "Certificate",
    "FisherLDA",
    "Network",
    "NeuralFDA",
    "PenalizedLDA",
    "SparseLDA",
    "SparseLDACV",
    "fisher_ratio",
    "load",
]
__version__ = "0.1.0"
