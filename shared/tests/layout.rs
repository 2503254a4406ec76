//! The cluster file, as a person writes it.

use kwire_shared::admin::layout::Layout;

#[test]
fn version_1_is_read_with_its_names_and_numbers_exact_and_is_written_back() {
    let layout = Layout::parse(include_str!("files/cluster.yaml")).unwrap();
    let topics = layout.topics.as_ref().unwrap();
    assert_eq!(Vec::from_iter(topics.keys()), ["2024", "no", "orders"]);
    let configs = Vec::from_iter(topics["orders"].configs.values().map(Option::as_deref));
    assert_eq!(configs, [None, Some("9223372036854775807"), Some("604800000")]);
    assert_eq!((layout.acls.as_ref().unwrap().len(), layout.quotas.as_ref().unwrap().len()), (2, 1));
    assert_eq!(Layout::parse(&layout.to_yaml().unwrap()), Ok(layout));
}
