//! A record names its schema by an id, which another cluster's registry may lack or give to another schema.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    client::{Client, Error, HttpRequest},
    effect::registry::Method,
    records::{
        NewRecord,
        framing::{SchemaId, Side},
        schema::{Registered, Schema},
    },
    text::path_segment,
    units::some_of,
};

pub(super) const MAX_COMPARED: usize = 50;

pub(super) fn named_by(record: &NewRecord) -> impl Iterator<Item = (Side, SchemaId)> {
    Side::BOTH.into_iter().zip([&record.key, &record.value]).filter_map(|(side, data)| {
        let headers = record.headers.iter().map(|it| (&it.key.0[..], it.value.as_ref().map(|it| &it.0[..])));
        Some((side, side.schema_id(data.as_ref().map(|it| &it.0[..]), headers)?))
    })
}

/// `places` are the client and the topic that is read, and then those that are written.
pub(super) async fn warnings(places: [(&Client, &str); 2], named: &BTreeSet<(Side, SchemaId)>) -> Vec<String> {
    let mut by_verdict = BTreeMap::<String, BTreeSet<SchemaId>>::new();
    for &(side, id) in named.iter().take(MAX_COMPARED) {
        let [here, there] = places.map(|(client, topic)| schema(client, side.subject(topic), id));
        let verdict = match futures::join!(here, there) {
            (Ok(Some(here)), Ok(Some(there))) if here == there => continue,
            (Ok(Some(_)), Ok(Some(_))) => {
                "is another schema in the other cluster's registry, so its consumers would misread these records".into()
            }
            (_, Ok(None)) => {
                "is not in the other cluster's registry, so its consumers cannot read these records".into()
            }
            (Ok(None), _) => "is not in this cluster's registry, and so could not be compared".into(),
            (Err(error), _) | (_, Err(error)) => {
                format!("may mean something else in the other cluster. It could not be compared: {error}")
            }
        };
        by_verdict.entry(verdict).or_default().insert(id);
    }
    let mut warnings =
        Vec::from_iter(by_verdict.into_iter().map(|(verdict, ids)| format!("Schema id {} {verdict}.", some_of(ids))));
    if named.len() > MAX_COMPARED {
        warnings.push(format!("The records name more than {MAX_COMPARED} schemas. The others were not compared."));
    }
    warnings
}

/// Under the subject's context, or else in the default one.
async fn schema(client: &Client, subject: String, id: SchemaId) -> Result<Option<Schema>, Error> {
    let paths = match id {
        SchemaId::Number(_) => {
            vec![format!("schemas/ids/{id}?subject={}", path_segment(&subject)), format!("schemas/ids/{id}")]
        }
        SchemaId::Guid(_) => vec![format!("schemas/guids/{id}")],
    };
    for path in paths {
        let reply = client.renewed().call(HttpRequest::new(Method::Get, path)).await?;
        if !reply.is_absent() {
            return reply.json().map(|found: Registered| Some(found.schema));
        }
    }
    Ok(None)
}
