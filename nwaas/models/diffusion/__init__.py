"""Diffusion pipelines and autoencoders. Their files are read by our own readers, and diffusers supplies the layers."""
