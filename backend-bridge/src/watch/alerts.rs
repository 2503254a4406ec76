//! Decides who is told what: once when a finding has lasted, again if it gets worse, and once when it ends.

use kwire_shared::watch::{Episode, api::Mute};

use super::{
    Watch,
    messages::{News, Writer},
};
use crate::{
    config::{Alert, AlertFormat},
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
        for alert in watch.settings.alerts.iter().filter(|alert| alert.clusters.admit(cluster)) {
            let writer = Writer { alert, cluster, console_url: &watch.console_url, now_ms };
            let (resolved, known) = (already_told(alert, ended), already_told(alert, open));
            messages.extend(writer.resolved(&resolved));
            if reminds && alert.format == AlertFormat::Alertmanager {
                messages.extend(writer.reminder(&known));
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
