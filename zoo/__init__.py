"""Autoencoders for Keras whose codes separate the classes."""
