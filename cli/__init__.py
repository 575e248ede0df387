"""The `aezoo` command. It imports TensorFlow only once a command needs it."""
