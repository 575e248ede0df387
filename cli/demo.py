"""`aezoo demo`."""


def demo() -> None:
    """Run the main job on scikit-learn's bundled digits, beside PCA and LDA."""
