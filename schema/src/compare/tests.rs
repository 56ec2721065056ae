//! Changes and their verdicts.
