//! What the browser keeps of a cluster, apart for each person who signs in.

use kwire_shared::{
    plans::{Storage, StorageError},
    text::path_segment,
};
use leptos::prelude::*;

use crate::platform::browser;

/// Who is looking at a cluster.
#[derive(Clone, Copy)]
pub struct Viewer {
    /// Who signed in to the bridge.
    pub person: StoredValue<Option<String>>,
    /// Who signed in to Kafka from this page.
    pub principal: RwSignal<Option<String>>,
}

impl Viewer {
    /// `kind` ends in its version, as in `kwire.plans.v1`.
    pub fn slot(self, kind: &str, about: &str) -> Slot {
        Slot { key: self.key(kind, about), shared_key: format!("{kind}/{about}") }
    }

    pub fn key(self, kind: &str, about: &str) -> String {
        let names = [self.person.get_value(), self.principal.get_untracked()];
        let owner = match names {
            [None, None] => String::new(),
            names => names.map(|name| format!("@{}", path_segment(&name.unwrap_or_default()))).concat(),
        };
        format!("{kind}{owner}/{about}")
    }
}

/// One thing that is stored.
pub struct Slot {
    key: String,
    /// Its key where nobody signs in, which is also where everybody's was before it was kept apart.
    shared_key: String,
}

impl Slot {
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

    pub fn forget(&self) {
        browser::forget(&self.key);
    }

    pub fn write(&self, text: &str) -> Result<(), browser::Failure> {
        browser::store(&self.key, text)
    }
}

/// The plans that were applied from this browser. They are kept by cluster id, since a name can come to mean another.
pub struct StoredPlans {
    pub viewer: Viewer,
    pub cluster_id: RwSignal<Option<String>>,
    pub changed: Trigger,
}

impl StoredPlans {
    fn slot(&self) -> Option<Slot> {
        Some(self.viewer.slot("kwire.plans.v1", &self.cluster_id.get_untracked()?))
    }
}

impl Storage for StoredPlans {
    fn read(&self) -> Option<String> {
        self.slot()?.read()
    }

    fn write(&self, text: &str) -> Result<(), StorageError> {
        let slot = self.slot().ok_or(StorageError::Refused("the cluster has not told its id yet".into()))?;
        slot.write(text).map_err(|failure| StorageError::Refused(failure.to_string()))
    }

    fn changed(&self) {
        self.changed.notify();
    }
}
