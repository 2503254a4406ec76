//! The cluster as a file. What is read has to be written as a file that says the same.
#![no_main]

use kwire_shared::admin::layout::Layout;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(layout) = Layout::parse(text) {
        let written = layout.to_yaml().unwrap();
        assert_eq!(Layout::parse(&written).unwrap().to_yaml().unwrap(), written);
    }
});
