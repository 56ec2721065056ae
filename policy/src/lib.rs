//! What credhook decides: image references, selectors, pod patches and Profile plugins.
