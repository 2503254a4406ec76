use std::process::{Command, Stdio};

use kwire_shared::{
    admin::{
        Plan,
        configs::{Edit, SetConfigs},
        groups::{self, DeleteGroups, DeleteOffsets, RemoveMembers, ResetOffsets, ResetTo, read_offsets},
        lag,
        topics::DeleteRecords,
    },
    client::{Client, Partition},
    schema::ConfigResource,
};

use crate::{KAFKA, bootstrap, eventually, is_newest, is_oldest, kcat, plans::*, tool, with_client};

async fn offsets(client: &Client, id: &str) -> Vec<i64> {
    let commits = lag::commits_listed(client, &groups::list(client).await.unwrap()).await.remove(id);
    commits.and_then(Result::ok).unwrap_or_default().into_values().collect()
}

async fn members(client: &Client, id: &str) -> Option<(&'static str, Vec<usize>)> {
    let group = groups::describe(client, [id.to_owned()]).await.remove(id)?.ok()?;
    Some((group.kind, group.members.iter().map(|member| member.assignment.len()).collect()))
}

#[test]
fn offsets_are_reset_every_way_clamped_and_undone() {
    with_client(async |client| {
        topic(&client, "rewound", "1,1").await;
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        let between = client.transport().unix_ms();
        kcat(&["-P", "-t", "rewound", "-p", "0"], &"record\n".repeat(5));
        done(&client, DeleteRecords::new("rewound", Some(0), Some(2))).await;
        let id = "-re/set 'é'";
        let reset = |scope, to| ResetOffsets::new(id, scope, to);

        let (first, _) = done(&client, reset("rewound:0", ResetTo::Earliest)).await;
        assert_eq!(
            (first.confirmation.as_deref(), first.steps[0].before.as_str(), first.steps[0].after.as_str()),
            (Some(id), "no commit", "2, lag 13")
        );
        done(&client, ResetOffsets::new("model", "rewound:0", ResetTo::Offset(6))).await;
        assert!(apache("consumer-groups", "--describe --group model").contains("model rewound 0 6 15 9"));
        let exported =
            apache("consumer-groups", "--reset-offsets --group model --all-topics --to-offset 7 --export --dry-run");
        let saved = "\u{feff}Topic;Partition;Offset\r\n\r\nrewound;0;8\r\n";
        let cases = [
            (ResetTo::Latest, 15),
            (ResetTo::Shift(-3), 12),
            (ResetTo::Time(between), 10),
            (ResetTo::Time(between + 9_000_000), 15),
            (ResetTo::Offset(0), 2),
            (ResetTo::Shift(i64::MAX), 15),
            (ResetTo::Group("model".into()), 6),
            (ResetTo::Exactly(read_offsets(&exported, id).unwrap()), 7),
            (ResetTo::Exactly(read_offsets(saved, id).unwrap()), 8),
        ];
        for (to, expected) in cases {
            done(&client, reset("", to.clone())).await;
            assert_eq!(offsets(&client, id).await, [expected], "{to:?}");
        }
        assert!(read_offsets("rewound,0,1\n\nrewound,1,x", id).unwrap_err().to_string().starts_with("line 3 "));
        run_command(&plan(&client, reset("", ResetTo::Offset(9))).await);
        assert_eq!(offsets(&client, id).await, [9]);

        let (_, undo) = done(&client, reset("rewound", ResetTo::Latest)).await;
        assert_eq!(offsets(&client, id).await, [15, 0]);
        if is_oldest() {
            return lacks(&client, DeleteOffsets::new(id, ""), "OffsetDelete").await;
        }
        done(&client, undo.unwrap()).await;
        assert_eq!(offsets(&client, id).await, [9]);
        done(&client, reset("rewound:1", ResetTo::Latest)).await;
        run_command(&plan(&client, DeleteOffsets::exactly(id, vec![Partition::new("rewound", 1)])).await);
        assert_eq!(offsets(&client, id).await, [9]);
    });
}

#[test]
fn a_live_group_is_not_reset_and_a_dead_member_is_removed() {
    with_client(async |client| {
        topic(&client, "held", "1").await;
        let mut running = consumer("held", "holder", "classic");
        eventually(async || members(&client, "holder").await == Some(("classic", vec![1]))).await;
        assert!(
            refusal(&client, ResetOffsets::new("holder", "held", ResetTo::Earliest))
                .await
                .contains("Stop its consumers")
        );
        let remove = RemoveMembers::new("holder", Vec::new());
        if is_oldest() {
            return lacks(&client, remove, "LeaveGroup").await;
        }
        running.0.kill().unwrap();
        done(&client, remove).await;
        assert!(apache("consumer-groups", "--describe --group holder --state").contains("Empty"));
    });
}

#[test]
fn share_and_streams_groups_are_described_reset_and_deleted() {
    with_client(async |client| {
        if !is_newest() {
            return assert!(
                groups::list(&client)
                    .await
                    .unwrap()
                    .groups
                    .values()
                    .all(|it| it.kind.as_deref().is_none_or(|kind| kind == "classic"))
            );
        }
        for kind in ["share", "streams"] {
            let (name, id) = (format!("{kind}-input"), format!("{kind}-group"));
            topic(&client, &name, "1").await;
            let from_the_start =
                Edit::new(ConfigResource::GROUP, &id, "share.auto.offset.reset", Some("earliest".into()));
            done(&client, SetConfigs::new([from_the_start])).await;
            let mut command = tool("consumer.ConsoleShareConsumer", &["--topic", &name, "--group", &id]);
            if kind == "streams" {
                command = Command::new(KAFKA);
                command.args([
                    "java",
                    "4.4.0",
                    concat!(env!("CARGO_MANIFEST_DIR"), "/support/Streams.java"),
                    &bootstrap(),
                    &name,
                    &id,
                ]);
            }
            let running = Consumer(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
            eventually(async || {
                members(&client, &id).await == Some((kind, vec![1])) && offsets(&client, &id).await == [10]
            })
            .await;
            drop(running);
            let reset = |offset| ResetOffsets::new(&id, "", ResetTo::Offset(offset));
            eventually(async || Plan::new(&client, reset(4)).await.is_ok()).await;
            done(&client, reset(4)).await;
            // The streams tool describes only the offsets of running tasks.
            let asked = if kind == "share" {
                "--describe --offsets"
            } else {
                "--reset-offsets --all-input-topics --to-current --dry-run"
            };
            let theirs = apache(&format!("{kind}-groups"), &format!("{asked} --group {id}"));
            assert!(theirs.contains(&format!("{name} 0 4")), "{kind}: {theirs}");
            run_command(&plan(&client, reset(3)).await);
            eventually(async || offsets(&client, &id).await == [3]).await;
            let (forget, undo) = done(&client, DeleteOffsets::new(&id, "")).await;
            done(&client, undo.unwrap()).await;
            run_command(&forget);
            eventually(async || offsets(&client, &id).await.is_empty()).await;
            run_command(&plan(&client, DeleteGroups::new([&id])).await);
            eventually(async || members(&client, &id).await.is_none()).await;
        }
    });
}
