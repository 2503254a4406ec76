//! The page's worker. The formats' libraries are large, so it is a module apart from the page's, loaded on first use.

pub use kwire_formats::Engine;
