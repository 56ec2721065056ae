//! What credhook decides: image references, selectors, pod patches and Profile plugins.

mod image;

pub use image::{Image, ImagePattern, ImagePatternError};
