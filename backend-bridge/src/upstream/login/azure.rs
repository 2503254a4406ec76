//! Azure Event Hubs, which takes an Entra access token for its namespace.

use kwire_shared::client::sasl::Secret;
use reqsign_azure_storage::{
    ClientCertificateCredentialProvider, ClientSecretCredentialProvider, Credential, DefaultCredentialProvider,
    WorkloadIdentityCredentialProvider,
};
use reqsign_core::Error;

use super::{Token, cloud, now_seconds, oauth, refused, until};
use crate::{config::Address, upstream::Failure};

const SIGN_IN: &str = "Run az login, or check AZURE_TENANT_ID, AZURE_CLIENT_ID and its secret or identity.";

pub fn scope_of(namespace: &Address) -> String {
    format!("https://{}/.default", namespace.name())
}

pub async fn token(scope: &str) -> Result<Token, Failure> {
    let found = cloud::explained("Entra", SIGN_IN, find(scope)).await?;
    let Some(Credential::BearerToken { token, expires_in }) = found else {
        let places = "the environment, a workload identity, the Azure CLI or a managed identity";
        return Err(refused(format!("no Entra credentials were found in {places}"), SIGN_IN));
    };
    let lifetime = until(expires_in.map_or(now_seconds(), |end| end.as_second()));
    Ok(Token { who: oauth::subject(&token), text: Secret::new(token), lifetime })
}

async fn find(scope: &str) -> Result<Option<Credential>, Error> {
    let secret = ClientSecretCredentialProvider::new().with_scope(scope);
    let certificate = ClientCertificateCredentialProvider::new().with_scope(scope);
    let workload = WorkloadIdentityCredentialProvider::new().with_scope(scope);
    // What this leaves out of the usual chain are the keys of storage accounts.
    let rest = DefaultCredentialProvider::builder().no_env().with_scope(scope)?.build();
    cloud::first_found(&[&secret, &certificate, &workload, &rest]).await
}
