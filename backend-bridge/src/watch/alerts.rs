//! Decides who is told what: once when a finding has lasted, again if it gets worse, and once when it ends.

use kwire_shared::watch::{Episode, api::Mute};

use super::{
    Watch,
    messages::{News, Writer},
};
use crate::{
    config::{Alert, AlertFormat, Matter},
    store::deliveries::Message,
};

/// One cause shows in several findings, some a sample or two late. People are told of those together.
const GROUPING_MS: i64 = 30_000;
/// Alertmanager forgets its alerts when it restarts, and expects to be told again and again.
const REMINDER_MS: i64 = 60_000;

#[derive(Default)]
pub struct Alerting {
    reminded_ms: i64,
}

impl Alerting {
    /// Notes in each episode who has been told of it.
    pub fn messages(
        &mut self,
        watch: &Watch,
        cluster: &str,
        open: &mut [Episode],
        ended: &[Episode],
        mutes: &[Mute],
        now_ms: i64,
    ) -> Vec<Message> {
        let (reminds, mut messages) = (now_ms - self.reminded_ms >= REMINDER_MS, Vec::new());
        if reminds {
            self.reminded_ms = now_ms;
        }
        for alert in watch.receivers(cluster, Matter::Findings) {
            let writer = Writer { alert, cluster, console_url: &watch.console_url, now_ms };
            messages.extend(writer.resolved(&already_told(alert, ended)));
            if reminds && alert.format == AlertFormat::Alertmanager {
                messages.extend(writer.reminder(&already_told(alert, open)));
            }
            messages.extend(writer.firing(&tell(alert, open, mutes, now_ms)));
        }
        messages
    }
}

fn already_told(alert: &Alert, episodes: &[Episode]) -> Vec<News> {
    let news = |episode: &Episode| Some(News::of(episode, Some(*episode.told.get(&alert.id)?)));
    episodes.iter().filter_map(news).collect()
}

/// The findings that are due now, which are then noted as told.
fn tell(alert: &Alert, open: &mut [Episode], mutes: &[Mute], now_ms: i64) -> Vec<News> {
    let is_untold = |episode: &&mut Episode| {
        let it = &episode.finding;
        let is_wanted =
            it.severity <= alert.severity && alert.rules.admit(&it.rule) && alert.subjects.admit(&it.subject);
        let is_muted = mutes.iter().any(|mute| mute.covers(&it.rule, it.severity, &it.subject));
        let is_news = episode.told.get(&alert.id).is_none_or(|&told| it.severity < told);
        episode.seen_ms == now_ms && is_wanted && is_news && !is_muted
    };
    let untold = Vec::from_iter(open.iter_mut().filter(is_untold));
    let due_ms = |episode: &Episode| episode.began_ms + alert.after_ms;
    let first_ms = untold.iter().map(|it| due_ms(it)).min().unwrap_or(now_ms);
    let is_coming = |episode: &&mut Episode| (now_ms + 1..=first_ms + GROUPING_MS).contains(&due_ms(episode));
    if alert.format == AlertFormat::Slack && untold.iter().any(is_coming) {
        return Vec::new();
    }
    let told = |episode: &mut Episode| {
        let earlier = episode.told.insert(alert.id.clone(), episode.finding.severity);
        News::of(episode, earlier)
    };
    untold.into_iter().filter(|it| due_ms(it) <= now_ms).map(told).collect()
}

#[cfg(test)]
mod tests {
    use kwire_shared::{
        client::sasl::Secret,
        health::{Diagnosis, Finding, Severity},
        watch::Episodes,
    };
    use serde_json::Value;

    use super::*;
    use crate::config::Globs;

    fn alert(format: AlertFormat) -> Alert {
        Alert {
            id: "a".into(),
            name: String::new(),
            url: Secret::new("http://receiver.invalid"),
            authorization: None,
            authorities: Vec::new(),
            format,
            severity: Severity::Warning,
            after_ms: 60_000,
            clusters: Globs::default(),
            rules: Globs::default(),
            send: vec![Matter::Findings],
            subjects: Globs(vec![wildmatch::WildMatch::new("pay*")]),
        }
    }

    /// Samples every 15 s for three minutes, and gives the second and the body of each message.
    fn sent(alert: &Alert, found: impl Fn(i64) -> Vec<(String, Severity)>) -> Vec<(i64, Value)> {
        let (mut episodes, mut sent) = (Episodes::default(), Vec::new());
        for second in (0..=180).step_by(15) {
            let (now_ms, mut diagnosis) = (second * 1000, Diagnosis::default());
            let finding = |(subject, severity): (String, Severity)| {
                let (title, evidence, fix) = (subject.clone(), String::new(), Default::default());
                Finding { rule: "stalled-group", severity, subject, title, evidence, fix }
            };
            diagnosis.report.findings = found(second).into_iter().map(finding).collect();
            let ended = episodes.update(&diagnosis, now_ms, now_ms).ended;
            let writer = Writer { alert, cluster: "c", console_url: "http://console.invalid/", now_ms };
            let firing = writer.firing(&tell(alert, episodes.open(), &[], now_ms));
            let all = writer.resolved(&already_told(alert, &ended)).into_iter().chain(firing);
            sent.extend(all.map(|message| (second, serde_json::from_str(&message.body).unwrap())));
        }
        sent
    }

    #[test]
    fn only_what_lasts_and_is_asked_for_is_told() {
        let found = |second| {
            let all = [
                ("pay", Severity::Warning, 90),
                ("pay-brief", Severity::Critical, 45),
                ("other", Severity::Critical, 90),
                ("pay-info", Severity::Info, 90),
            ];
            all.iter().filter(|it| second <= it.2).map(|it| (it.0.into(), it.1)).collect()
        };
        let told = sent(&alert(AlertFormat::Json), found).into_iter();
        let told = told.map(|(second, it)| format!("{second} {} {}", it["status"], it["finding"]["subject"]));
        assert_eq!(Vec::from_iter(told), [r#"60 "firing" "pay""#, r#"120 "resolved" "pay""#]);
    }

    #[test]
    fn three_thousand_findings_over_half_a_minute_are_one_message_for_people() {
        let found = |second: i64| {
            (0..1000 * (1 + second / 15).min(3)).map(|it| (format!("pay-{it}"), Severity::Warning)).collect()
        };
        let [(90, message)] = &sent(&alert(AlertFormat::Slack), found)[..] else { panic!() };
        assert!(message["text"].as_str().unwrap().contains("And 2,990 more findings"));
    }

    #[test]
    fn for_alertmanager_a_finding_that_gets_worse_ends_under_its_old_labels() {
        let found = |second| match second {
            ..90 => vec![("pay".into(), Severity::Warning)],
            90..=120 => vec![("pay".into(), Severity::Critical)],
            _ => Vec::new(),
        };
        let mut told = Vec::new();
        for (second, alerts) in sent(&alert(AlertFormat::Alertmanager), found) {
            let has_ended = |it: &Value| it["endsAt"] == kwire_shared::units::instant(second * 1000).unwrap();
            told.extend(
                alerts.as_array().unwrap().iter().map(|it| (second, it["labels"]["severity"].clone(), has_ended(it))),
            );
        }
        let expected =
            [(60, "warning", false), (90, "warning", true), (90, "critical", false), (150, "critical", true)];
        assert_eq!(told, expected.map(|(second, severity, has_ended)| (second, severity.into(), has_ended)));
    }
}
