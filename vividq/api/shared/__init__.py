"""Steps that several of the public functions share."""
