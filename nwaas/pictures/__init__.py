"""Marks as pictures: drawn from text, read from a file, and shown beside what a suspect gives."""
