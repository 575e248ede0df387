import keras
import numpy as np

import aezoo


def test_a_batch_may_hold_its_labels_in_a_list():
    class Batches(keras.utils.PyDataset):
        def __len__(self):
            return 2

        def __getitem__(self, index):
            return np.eye(4)[2 * index : 2 * index + 2], ["ash", "elm"]

    model = aezoo.DiscriminantAutoencoder(2, (), seed=0)
    model.compile()
    model.fit(Batches(), verbose=0)
    assert model.classes_.tolist() == ["ash", "elm"]
