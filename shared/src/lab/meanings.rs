//! What each field is for.

use crate::schema::Api;

/// A line is `KEYS: meaning`. A key is `field`, `parent.field` or `Api:field`, and the last two come before the first.
const MEANINGS: &str = include_str!("meanings.txt");

/// What a field is for, in one line.
pub fn meaning(api: &Api, parent: &str, field: &str) -> Option<&'static str> {
    let entries = || MEANINGS.lines().filter_map(|line| line.split_once(": "));
    let find =
        |wanted: &str| entries().find(|(keys, _)| keys.split(' ').any(|key| key == wanted)).map(|(_, meaning)| meaning);
    find(&format!("{parent}.{field}")).or_else(|| find(&format!("{}:{field}", api.name))).or_else(|| find(field))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::Field;

    #[test]
    fn every_field_of_the_apis_that_the_console_uses_has_a_meaning() {
        fn lacking(api: &Api, parent: &str, fields: &[Field], found: &mut Vec<String>) {
            for field in fields {
                found
                    .extend(meaning(api, parent, field.name).is_none().then(|| format!("{}:{}", api.name, field.name)));
                lacking(api, field.name, field.children(), found);
            }
        }
        let mut found = Vec::new();
        for api in crate::admin::spoken().into_iter().map(|speaks| speaks.api) {
            lacking(api, "body", api.request, &mut found);
            lacking(api, "body", api.response, &mut found);
        }
        assert_eq!(found, [""; 0]);
    }
}
