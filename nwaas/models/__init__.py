"""Loading models and running them. This is the only part of nwaas that imports torch."""
