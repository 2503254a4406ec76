use kwire_shared::{
    admin::{
        history::Entry,
        users::{self, ChangeToken, CreateToken, DeletePassword, Entity, SetPassword, SetQuotas},
    },
    client::sasl::{Mechanism, Secret},
};

use crate::{eventually, is_newest, is_oldest, plans::*, sasl_address, sasl_properties, signed_in, with_client};

/// By Kafka's own client, since 4.0 refuses the SCRAM of older kcats.
fn signs_in(mechanism: Mechanism, user: &str, password: &str) -> bool {
    let (settings, address) =
        (sasl_properties(mechanism.name(), user, password).replace('ä', "\\u00e4"), sasl_address());
    shell(&format!("printf %s '{settings}' >c; kafka-topics.sh --bootstrap-server {address} --command-config c --list && echo signed in || true")).contains("signed in")
}

#[test]
fn a_password_is_set_rotated_and_deleted_and_never_sent() {
    with_client(async |client| {
        for mechanism in [Mechanism::ScramSha256, Mechanism::ScramSha512] {
            let set = |password| SetPassword::new("carol", mechanism, 4096, Secret::new(password));
            if is_oldest() {
                return lacks(&client, set("x"), "DescribeUserScramCredentials").await;
            }
            for password in ["first-pässword", "second-pässword"] {
                let (shown, _) = done(&client, set(password)).await;
                eventually(async || signs_in(mechanism, "carol", password)).await;
                assert!(
                    !format!("{shown:?} {:?} {:?}", Entry::new(0, &shown, &[]), client.log())
                        .contains(password.split('ä').next().unwrap())
                );
            }
            assert!(!signs_in(mechanism, "carol", "first-pässword"));
            if mechanism == Mechanism::ScramSha256 {
                shell(&format!("PASSWORD=third\n{}", plan(&client, set("unused")).await.command));
                eventually(async || signs_in(mechanism, "carol", "third")).await;
                run_command(&plan(&client, DeletePassword::new("carol", mechanism)).await);
            } else {
                done(&client, DeletePassword::new("carol", mechanism)).await;
            }
        }
        assert!(!apache("configs", "--describe --entity-type users").contains("carol"));
    });
}

#[test]
fn quotas_are_set_for_names_and_defaults() {
    with_client(async |client| {
        let entity = Entity([("user".into(), Some("dave".into())), ("client-id".into(), None)].into());
        let change = SetQuotas::new(
            entity.clone(),
            [("producer_byte_rate".into(), Some(1_048_576.0)), ("request_percentage".into(), Some(12.5))],
        );
        if is_oldest() {
            return lacks(&client, change, "DescribeClientQuotas").await;
        }
        let (shown, undo) = done(&client, change).await;
        let theirs = apache("configs", "--describe --user dave --client-defaults");
        assert!(
            theirs.contains("producer_byte_rate=1048576") && theirs.contains("request_percentage=12.5"),
            "{theirs}"
        );
        done(&client, undo.unwrap()).await;
        run_command(&shown);
        eventually(async || {
            users::quotas(&client).await.unwrap().get(&entity).is_some_and(|it| it["request_percentage"] == 12.5)
        })
        .await;
        assert!(refusal(&client, SetQuotas::new(entity, [("no_such".into(), Some(1.0))])).await.contains("no_such"));
    });
}

#[test]
fn a_token_is_created_renewed_and_expired() {
    with_client(async |anonymous| {
        let create = || CreateToken::new(None, vec!["User:alice".into()], None);
        assert!(refusal(&anonymous, create()).await.contains("DELEGATION_TOKEN_REQUEST_NOT_ALLOWED"));
        let client = signed_in("PLAIN", "admin", "admin-secret");
        let (created, _) = done(&client, create()).await;
        let token = users::tokens(&client).await.unwrap().remove(0);
        let setup = format!(
            "BOOTSTRAP={} HMAC='{}' CLIENT_PROPERTIES=c\nprintf %s '{}' >c\n",
            sasl_address(),
            token.hmac.reveal(),
            sasl_properties("PLAIN", "admin", "admin-secret")
        );
        let theirs = shell(&format!(
            "{setup}kafka-delegation-tokens.sh --bootstrap-server $BOOTSTRAP --command-config c --describe --owner-principal User:admin"
        ));
        assert!(
            theirs.contains(&token.id) && theirs.contains(token.hmac.reveal()) && theirs.contains("User:alice"),
            "{theirs}"
        );
        done(&client, ChangeToken::renew(&token.id)).await;
        if is_newest() {
            shell(&format!(
                "{setup}{}\n{}",
                plan(&client, ChangeToken::expire(&token.id)).await.command,
                created.command
            ));
            eventually(async || matches!(&users::tokens(&client).await.unwrap()[..], [only] if only.id != token.id))
                .await;
        }
        done(&client, ChangeToken::expire(users::tokens(&client).await.unwrap().remove(0).id)).await;
    });
}
