"""Fisher vectors (Perronnin et al., 2010) of descriptors augmented with their positions."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np

from .base import Arrays

_EM_ITERATION_COUNT = 8
# Descriptors are whitened, so this is a fraction of their variance.
_MIN_VARIANCE = 0.02


@dataclass(frozen=True, eq=False)
class FisherEncoder:
    """A whitening PCA from F to P values, and K diagonal Gaussians over D = P + position values."""

    descriptor_mean: np.ndarray  # (F,)
    projection: np.ndarray  # (F, P)
    weights: np.ndarray  # (K,)
    means: np.ndarray  # (K, D)
    variances: np.ndarray  # (K, D)

    @classmethod
    def fit(
        cls,
        descriptors: np.ndarray,
        positions: np.ndarray,
        pca_dimension: int,
        gaussian_count: int,
        seed: int,
    ) -> Self:
        """Fit the PCA and the mixture to `descriptors` (N, F) and `positions` (N, D - P)."""
        # scikit-learn is slow to import, and encoding does not need it.
        from sklearn.decomposition import PCA
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture

        # Static clips have zero variance, for which PCA's explained variance ratio is 0 / 0.
        with warnings.catch_warnings(), np.errstate(invalid="ignore"):
            # Running EM to convergence does not improve accuracy.
            warnings.simplefilter("ignore", ConvergenceWarning)
            pca = PCA(pca_dimension, svd_solver="covariance_eigh").fit(descriptors)
            projection = pca.components_.T / np.sqrt(pca.explained_variance_ + 1e-6)
            points = np.hstack([(descriptors - pca.mean_) @ projection, positions])
            mixture = GaussianMixture(
                gaussian_count,
                covariance_type="diag",
                reg_covar=_MIN_VARIANCE,
                max_iter=_EM_ITERATION_COUNT,
                init_params="random_from_data",
                precisions_init=np.ones((gaussian_count, points.shape[1]), np.float32),
                weights_init=np.full(gaussian_count, 1 / gaussian_count),
                random_state=seed,
            ).fit(points)
        weights = np.maximum(mixture.weights_, 1 / len(points))
        arrays = (pca.mean_, projection, weights, mixture.means_, mixture.covariances_)
        return cls(*(array.astype(np.float32) for array in arrays))

    @classmethod
    def from_codebook(cls, codebook: Arrays, prefix: str) -> Self:
        """Read the arrays that `to_codebook(prefix)` wrote."""
        return cls(
            descriptor_mean=codebook[f"{prefix}_centre"],
            projection=codebook[f"{prefix}_projection"],
            weights=codebook[f"{prefix}_weights"],
            means=codebook[f"{prefix}_means"],
            variances=codebook[f"{prefix}_variances"],
        )

    def to_codebook(self, prefix: str) -> Arrays:
        """Return the arrays under the names that model files use."""
        return {
            f"{prefix}_centre": self.descriptor_mean,
            f"{prefix}_projection": self.projection,
            f"{prefix}_weights": self.weights,
            f"{prefix}_means": self.means,
            f"{prefix}_variances": self.variances,
        }

    def encode_descriptors(self, descriptors: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Compute the (2 K D,) Fisher vector of `descriptors` (N, F) and `positions` (N, D - P).

        It is the log-likelihood's gradient with respect to the means and standard deviations,
        after a signed square root and L2 normalization.
        """
        means, variances, weights = self.means, self.variances, self.weights[:, None]
        points = np.hstack([(descriptors - self.descriptor_mean) @ self.projection, positions])
        powers = np.hstack([points, points**2])
        logits = powers @ np.hstack([means / variances, -0.5 / variances]).T
        log_normalizers = 0.5 * (means**2 / variances + np.log(variances)).sum(axis=1)
        logits += np.log(self.weights) - log_normalizers
        # A softmax with a lower bound, which avoids slow denormal arithmetic.
        posteriors = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -30))
        posteriors /= posteriors.sum(axis=1, keepdims=True)
        soft_counts = posteriors.sum(axis=0)[:, None]
        first_moments, second_moments = np.hsplit(posteriors.T @ powers, 2)
        mean_gradient = (first_moments - soft_counts * means) / np.sqrt(variances * weights)
        scatter = second_moments - 2 * means * first_moments + soft_counts * means**2
        std_gradient = (scatter / variances - soft_counts) / np.sqrt(2 * weights)
        gradient = np.hstack([mean_gradient, std_gradient]).ravel()
        signed_roots = np.sign(gradient) * np.sqrt(np.abs(gradient))
        return signed_roots / np.linalg.norm(signed_roots)
