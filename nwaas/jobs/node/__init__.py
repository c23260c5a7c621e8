"""A verifier node's audits: a queue on the disk, and the confined process that runs each."""
