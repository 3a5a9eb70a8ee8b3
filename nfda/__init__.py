"""Neural and sparse Fisher discriminant analysis, derived in notebooks."""

from nfda._estimators.base import load
from nfda._estimators.fisher_lda import FisherLDA
from nfda._estimators.neural_fda import NeuralFDA
from nfda._fisher.ratio import fisher_ratio
from nfda._networks.certificate import Certificate
from nfda._networks.network import Network

__version__ = "0.1.0"
