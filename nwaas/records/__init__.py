"""Keys, signatures and the three records. `protocol/records.md` is the normative description."""
