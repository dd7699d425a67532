"""Every setting, declared once. Flags, TOML keys, keywords and the reference follow from it."""
