"""What the tasks share: column encoding, labels, splits, solvers, SVD, the estimator base and storage."""
