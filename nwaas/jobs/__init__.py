"""What users do: make a key, commit, disclose, audit and verify. The jobs join the parts below them."""
