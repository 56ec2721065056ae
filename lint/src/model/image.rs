//! The parts of a reference to an image.

/// The name, and the rest from its sign on. A colon before the first slash is a port's.
pub(crate) fn split(image: &str) -> (&str, &str) {
    let path = image.find('/').unwrap_or_default();
    image.split_at(image[path..].find([':', '@']).map_or(image.len(), |at| path + at))
}
