"""`schedule`, `plan` and `check`, each in one call."""
