//! What the browser keeps of a cluster, apart for each person who signs in.

use kwire_shared::text::path_segment;
use leptos::prelude::*;

use crate::{browser, cluster::Cluster};

/// One thing that is stored: its kind and version, as in `kwire.plans.v1`, and what it is about.
pub struct Slot {
    key: String,
    /// Its key where nobody signs in, which is also where everybody's was before it was kept apart.
    shared_key: String,
}

impl Slot {
    pub fn new(cluster: Cluster, kind: &str, about: &str) -> Self {
        let names = [cluster.person.get_value(), cluster.principal.get_untracked()];
        let owner =
            String::from_iter(names.iter().map(|name| format!("@{}", path_segment(name.as_deref().unwrap_or("")))));
        let owner = if names.iter().all(Option::is_none) { "" } else { &owner };
        Self { key: format!("{kind}{owner}/{about}"), shared_key: format!("{kind}/{about}") }
    }

    /// What has no owner yet goes to the first person who asks, as the likeliest to have left it.
    pub fn read(&self) -> Option<String> {
        browser::stored(&self.key).or_else(|| {
            let unowned = browser::stored(&self.shared_key)?;
            // Removed first, since there may be no room for both.
            browser::forget(&self.shared_key);
            if self.write(&unowned).is_err() {
                let _ = browser::store(&self.shared_key, &unowned);
            }
            Some(unowned)
        })
    }

    pub fn write(&self, text: &str) -> Result<(), String> {
        browser::store(&self.key, text)
    }
}
