"""The greedy and beam search decoders that return class ids, as `tf.nn`'s do."""
