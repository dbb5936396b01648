# Package rules.
