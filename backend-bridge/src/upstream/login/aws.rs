//! Amazon MSK's IAM: a request to connect, signed by Signature Version 4 and shown to the broker in place of AWS.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use hyper::{Request, Uri};
use kwire_shared::client::sasl::{Secret, Steps};
use reqsign_aws_v4::{
    AssumeRoleCredentialProvider, AssumeRoleWithWebIdentityCredentialProvider, Credential, DefaultCredentialProvider,
    ECSCredentialProvider, EMPTY_STRING_SHA256, PayloadHash, RequestSigner, SharedConfig, StaticCredentialProvider,
};
use reqsign_core::{Error, ProvideCredential, SignRequest, Signer};
use serde_json::json;

use super::{Attempt, Expiring, Kept, Token, cloud, refused, until};
use crate::{
    config::{AWS_MSK_IAM, Aws},
    upstream::Failure,
};

const SIGNATURE_LASTS: Duration = Duration::from_secs(900);
const USER_AGENT: &str = concat!("kwire/", env!("CARGO_PKG_VERSION"));
/// Keys that name no end are read again after half of this, since their file may be rewritten.
const KEYS_LAST: Duration = Duration::from_secs(600);

pub struct Iam {
    settings: Aws,
    keys: Kept<Credential>,
}

impl Iam {
    pub fn new(settings: Aws) -> Self {
        Self { settings, keys: Kept::default() }
    }

    /// For the mechanism `AWS_MSK_IAM`, whose signature is for one broker.
    pub async fn attempt(&self, host: &str) -> Result<Attempt, Failure> {
        let region = self.region(host).await?;
        let (url, who) = self.signed_url(host, &region).await?;
        let mut payload = json!({ "version": "2020_10_22", "host": host, "user-agent": USER_AGENT });
        for (name, value) in form_urlencoded::parse(url.query().unwrap_or_default().as_bytes()) {
            payload[name.to_lowercase()] = value.into();
        }
        let steps = Steps::new(AWS_MSK_IAM, payload.to_string().into_bytes(), |reply| match reply.is_empty() {
            true => Err("the broker did not confirm the sign-in".into()),
            false => Ok(None),
        });
        Ok(Attempt { steps, who, advice: Some(advice(host, &region)) })
    }

    /// For OAUTHBEARER, with what to do if it is rejected.
    pub async fn token(&self, host: &str) -> Result<(Token, String), Failure> {
        let region = self.region(host).await?;
        let (url, who) = self.signed_url(&format!("kafka.{region}.amazonaws.com"), &region).await?;
        let text = BASE64_URL_SAFE_NO_PAD.encode(format!("{url}&User-Agent={}", USER_AGENT.replace('/', "%2F")));
        Ok((Token { text: Secret::new(text), who, lifetime: SIGNATURE_LASTS }, advice(host, &region)))
    }

    pub async fn forget(&self) {
        self.keys.forget().await;
    }

    async fn region(&self, host: &str) -> Result<String, Failure> {
        if let Some(region) = self.settings.region.as_deref().or(region_in(host)) {
            return Ok(region.into());
        }
        let shared = self.settings.profile.iter().fold(SharedConfig::new(), SharedConfig::with_profile);
        let found = explained(shared.resolve_region(&cloud::context())).await?;
        let fix = "Set AWS_REGION, or region in the sasl table of kwire.toml.";
        found.ok_or_else(|| refused(format!("the AWS region is not known, since {host} does not have it"), fix))
    }

    /// With the id of the key that signed it.
    async fn signed_url(&self, host: &str, region: &str) -> Result<(Uri, String), Failure> {
        let keys = self.keys.get(self.find_keys(region)).await?;
        // The library would refuse keys that end before the signature does. A broker looks at it only once, at once.
        let keys = Credential { expires_in: None, ..keys };
        let signing = async {
            let request = Request::get(format!("https://{host}/?Action=kafka-cluster%3AConnect"));
            let (mut request, ()) = request.extension(PayloadHash::new(EMPTY_STRING_SHA256)?).body(())?.into_parts();
            let signer = RequestSigner::new("kafka-cluster", region);
            signer.sign_request(&cloud::context(), &mut request, Some(&keys), Some(SIGNATURE_LASTS)).await?;
            Ok(request.uri)
        };
        let url = explained(signing).await?;
        let end = keys.access_key_id.get(keys.access_key_id.len().saturating_sub(4)..).unwrap_or_default();
        Ok((url, format!("the access key …{end}, in {region}")))
    }

    async fn find_keys(&self, region: &str) -> Result<Credential, Failure> {
        let found = async {
            let own = match self.settings.role.as_ref().and_then(|role| role.keys.clone()) {
                Some(keys) => Some(keys),
                None => self.chain().await?,
            };
            match own {
                Some(own) => self.assume_role(own, region).await,
                None => Ok(None),
            }
        };
        let keys = explained(found).await?.ok_or_else(|| {
            let places = "the environment, a profile, a web identity, the container or the instance";
            refused(
                format!("no AWS credentials were found in {places}"),
                "Run aws configure or aws sso login, or set AWS_PROFILE.",
            )
        })?;
        match keys.expires_in.filter(|_| keys.lifetime().is_zero()) {
            Some(end) => {
                Err(refused(format!("the AWS credentials expired at {}", end.format_rfc3339_zulu()), cloud::RENEW))
            }
            None => Ok(keys),
        }
    }

    async fn chain(&self) -> Result<Option<Credential>, Error> {
        if let Some(profile) = &self.settings.profile {
            return from_profile(profile).await;
        }
        // The usual chain keeps quiet about why these two failed, so they are asked again.
        let (web_identity, container) =
            (AssumeRoleWithWebIdentityCredentialProvider::new(), ECSCredentialProvider::new());
        cloud::first_found(&[&DefaultCredentialProvider::new(), &web_identity, &container]).await
    }

    /// Gives `own` back if no role is set.
    async fn assume_role(&self, own: Credential, region: &str) -> Result<Option<Credential>, Error> {
        let Some(role) = &self.settings.role else { return Ok(Some(own)) };
        let region = role.sts_region.as_deref().unwrap_or(region);
        let caller = StaticCredentialProvider::new(&own.access_key_id, &own.secret_access_key);
        let caller = own.session_token.iter().fold(caller, |caller, token| caller.with_session_token(token));
        let signer = Signer::new(cloud::context(), caller, RequestSigner::new("sts", region));
        let assuming = AssumeRoleCredentialProvider::new(role.arn.clone(), signer)
            .with_role_session_name(role.session_name.clone().unwrap_or("kwire".into()))
            .with_region(region.into())
            .with_regional_sts_endpoint();
        let assuming =
            role.external_id.clone().into_iter().fold(assuming, AssumeRoleCredentialProvider::with_external_id);
        assuming.provide_credential(&cloud::context()).await
    }
}

impl Expiring for Credential {
    fn lifetime(&self) -> Duration {
        self.expires_in.map_or(KEYS_LAST, |end| until(end.as_second()))
    }
}

async fn explained<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T, Failure> {
    cloud::explained("AWS", "Check the profile, and that it may assume its role.", work).await
}

/// A profile that is named has to have credentials: the machine's own are somebody else's.
async fn from_profile(name: &str) -> Result<Option<Credential>, Error> {
    let profile = SharedConfig::new().with_profile(name).load(&cloud::context()).await?;
    let mut chain = DefaultCredentialProvider::builder().with_profile(name).no_env();
    if profile.get("role_arn").is_none() {
        chain = chain.no_web_identity().no_ecs().no_imds();
    }
    let found = cloud::first_found(&[&chain.build()]).await?;
    found.map(Some).ok_or_else(|| Error::config_invalid(format!("the profile {name} is missing, or has none")))
}

/// MSK's hosts end like `kafka.eu-west-1.amazonaws.com`, or with two stacks like `kafka.eu-west-1.api.aws`.
fn region_in(host: &str) -> Option<&str> {
    let is_region = |label: &&str| {
        let parts = Vec::from_iter(label.split('-'));
        let [area, words @ .., number] = parts.as_slice() else { return false };
        let is_word = |word: &&str| !word.is_empty() && word.bytes().all(|it| it.is_ascii_lowercase());
        ["us", "eu", "eusc", "ap", "ca", "cn", "sa", "me", "af", "il", "mx"].contains(area)
            && !words.is_empty()
            && words.iter().all(is_word)
            && number.parse::<u8>().is_ok()
    };
    host.rsplit('.').find(is_region)
}

fn advice(host: &str, region: &str) -> String {
    match region_in(host).filter(|own| *own != region) {
        Some(own) => {
            format!("It was signed for {region}, and this broker is in {own}. Set region to that, or leave it out.")
        }
        None => format!(
            "Check that the cluster is in {region}, that the policy allows kafka-cluster:Connect on it, and this machine's clock."
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::region_in;

    #[test]
    fn the_region_is_the_last_label_that_is_one() {
        for (host, region) in [
            ("b-1.orders.abc123.c4.kafka.eu-west-1.amazonaws.com", Some("eu-west-1")),
            ("b-2.us-east-1.abc.c2.kafka.cn-north-1.amazonaws.com.cn", Some("cn-north-1")),
            ("boot-x1.c3.kafka-serverless.us-gov-west-1.amazonaws.com", Some("us-gov-west-1")),
            ("my-kafka-1.example.com", None),
        ] {
            assert_eq!(region_in(host), region);
        }
    }
}
