//! Image references and patterns: the completed form means the same, and a repository selects
//! itself.

#![no_main]

use credhook_policy::{Image, ImagePattern};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(text) = str::from_utf8(input) else { return };
    if let Ok(pattern) = text.parse::<ImagePattern>() {
        assert_eq!(pattern.to_string().parse(), Ok(pattern));
    }
    let Some(image) = Image::parse(text) else { return };
    assert_eq!(Image::parse(&image.to_string()).as_ref(), Some(&image));
    if let Ok(own) = format!("{}/{}", image.host(), image.path()).parse::<ImagePattern>() {
        assert!(own.matches(&image), "{own} does not select {image}");
    }
});
