"""A model hub's job: find the leads in a whole collection. Only the workers import torch."""
