//! An alert in each receiver's format.

use kwire_shared::{
    health::Severity,
    text::path_segment,
    units::{self, plural, printable},
    watch::{Episode, KeptFinding, Subject, api::Proposal},
};
use serde_json::{Value, json};

use crate::{
    config::{Alert, AlertFormat},
    store::deliveries::Message,
};

const VERSION: u32 = 1;
/// A link shows this much from before the finding began.
const LEAD_MS: i64 = 15 * 60_000;
/// It ends this long after its message, so that next morning's events do not bury the night's.
const TRAIL_MS: i64 = 3_600_000;
/// Far off, so that Alertmanager does not call a finding resolved only because kwire has fallen silent.
const ALERTMANAGER_LASTS_MS: i64 = 24 * 3_600_000;
const MAX_SLACK_FINDINGS: usize = 10;
const MAX_SLACK_CHARS: usize = 600;

/// A finding that a receiver is told of.
pub struct News {
    finding: KeptFinding,
    began_ms: i64,
    /// The severity at which the receiver knows it.
    told: Option<Severity>,
}

pub struct Writer<'a> {
    pub alert: &'a Alert,
    pub cluster: &'a str,
    pub console_url: &'a str,
    pub now_ms: i64,
}

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Firing,
    Resolved,
}

impl News {
    pub fn of(episode: &Episode, told: Option<Severity>) -> Self {
        Self { finding: episode.finding.clone(), began_ms: episode.began_ms, told }
    }
}

impl Writer<'_> {
    pub fn firing(&self, news: &[News]) -> Vec<Message> {
        self.messages(Status::Firing, news)
    }

    pub fn resolved(&self, news: &[News]) -> Vec<Message> {
        self.messages(Status::Resolved, news)
    }

    pub fn reminder(&self, news: &[News]) -> Option<Message> {
        let lasting = |it: &News| self.for_alertmanager(it, it.told, self.now_ms + ALERTMANAGER_LASTS_MS);
        let message = self.message(String::new(), news.iter().map(lasting).collect());
        (!news.is_empty()).then_some(Message { is_reminder: true, ..message })
    }

    pub fn test(&self, person: Option<&str>) -> Message {
        let by = person.map_or(String::new(), |name| format!(" by {name}"));
        let finding = KeptFinding::test(self.alert.severity, format!("It was sent{by} from kwire. Nothing is wrong."));
        let news = News { finding, began_ms: self.now_ms, told: None };
        let body = match self.alert.format {
            AlertFormat::Json => self.for_json(Status::Firing, &news),
            AlertFormat::Slack => self.for_slack(Status::Firing, &[news]),
            // It ends by itself.
            AlertFormat::Alertmanager => json!([self.for_alertmanager(&news, None, self.now_ms + 5 * 60_000)]),
        };
        self.message(format!("A test{by}"), body)
    }

    pub fn proposed(&self, Proposal { id, person, reason, plan, .. }: &Proposal) -> Message {
        let url = format!("{}c/{}/proposals", self.console_url, self.cluster);
        let summary = format!("{} proposes: {}", cut(person.as_deref().unwrap_or("Somebody")), cut(&plan.title));
        let body = match self.alert.format {
            AlertFormat::Slack => slack(&format!("[proposal] {}: {summary}\n{}\n{url}", self.cluster, cut(reason))),
            _ => json!({
                "version": VERSION,
                "status": "proposed",
                "cluster": self.cluster,
                "url": url,
                "proposal": {"id": id, "person": person, "title": plan.title, "reason": reason},
            }),
        };
        self.message(summary, body)
    }

    fn messages(&self, status: Status, news: &[News]) -> Vec<Message> {
        let message = |news: &[News], body: Value| self.message(summary(status, news), body);
        match self.alert.format {
            _ if news.is_empty() => Vec::new(),
            AlertFormat::Json => news.chunks(1).map(|one| message(one, self.for_json(status, &one[0]))).collect(),
            AlertFormat::Slack => vec![message(news, self.for_slack(status, news))],
            AlertFormat::Alertmanager => {
                // The severity is a label, so a finding that gets worse ends as one alert and begins as another.
                let ended = news.iter().filter(|it| it.told.is_some());
                let ended = ended.map(|it| self.for_alertmanager(it, it.told, self.now_ms));
                let begun = news.iter().filter(|_| status == Status::Firing);
                let begun = begun.map(|it| self.for_alertmanager(it, None, self.now_ms + ALERTMANAGER_LASTS_MS));
                vec![message(news, ended.chain(begun).collect())]
            }
        }
    }

    fn message(&self, summary: String, body: Value) -> Message {
        Message { receiver: self.alert.id.clone(), summary, body: body.to_string(), is_reminder: false }
    }

    /// The timeline and the charts of a subject, from a little before a time.
    fn link(&self, subject: &Subject, began_ms: i64) -> String {
        let (from, to) = (began_ms - LEAD_MS, self.now_ms + TRAIL_MS);
        let timeline = format!("{}c/{}/timeline?from={from}&to={to}", self.console_url, self.cluster);
        match subject {
            Subject::Cluster => timeline,
            subject => format!("{timeline}&subject={}", path_segment(&subject.to_string())),
        }
    }

    fn link_to(&self, news: &News) -> String {
        self.link(&news.finding.about(), news.began_ms)
    }

    fn for_json(&self, status: Status, news: &News) -> Value {
        json!({
            "version": VERSION,
            "status": if status == Status::Firing { "firing" } else { "resolved" },
            "cluster": self.cluster,
            "url": self.link_to(news),
            "finding": news.finding,
            "began": units::instant(news.began_ms),
            "ended": units::instant(self.now_ms).filter(|_| status == Status::Resolved),
        })
    }

    fn for_alertmanager(&self, news: &News, severity: Option<Severity>, ends_ms: i64) -> Value {
        let KeptFinding { rule, subject, title, evidence, .. } = &news.finding;
        let severity = severity.unwrap_or(news.finding.severity);
        json!({
            "labels": {"alertname": rule, "cluster": self.cluster, "subject": subject, "severity": severity, "source": "kwire"},
            "annotations": {"summary": title, "description": evidence},
            "startsAt": units::instant(news.began_ms),
            "endsAt": units::instant(ends_ms),
            "generatorURL": self.link_to(news),
        })
    }

    fn for_slack(&self, status: Status, news: &[News]) -> Value {
        let mut news = Vec::from_iter(news);
        news.sort_by_key(|it| it.finding.severity);
        let told = |it: &&News| {
            let (title, evidence, link) = (cut(&it.finding.title), cut(&it.finding.evidence), self.link_to(it));
            match status {
                Status::Firing => {
                    format!("[{}] {}: {title}\n{evidence}\n{link}", it.finding.severity.name(), self.cluster)
                }
                Status::Resolved => {
                    let lasted = units::duration(self.now_ms - it.began_ms);
                    format!("[resolved] {}: {title}\nIt lasted about {lasted}.\n{link}", self.cluster)
                }
            }
        };
        let mut parts = Vec::from_iter(news.iter().take(MAX_SLACK_FINDINGS).map(told));
        if let Some(began_ms) = news.iter().skip(MAX_SLACK_FINDINGS).map(|it| it.began_ms).min() {
            let more = plural(news.len() - MAX_SLACK_FINDINGS, "more finding");
            parts.push(format!("And {more}: {}", self.link(&Subject::Cluster, began_ms)));
        }
        slack(&parts.join("\n\n"))
    }
}

/// With markup off, so that a name with `*` or `_` in it stays as it is.
fn slack(text: &str) -> Value {
    // Slack reads these three even then: `<!channel>` would call everybody.
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    json!({"text": text, "mrkdwn": false, "unfurl_links": false})
}

/// On one line, so that a name cannot pass for another finding.
fn cut(text: &str) -> String {
    let text = printable(text);
    format!("{text:.MAX_SLACK_CHARS$}{}", if text.chars().count() > MAX_SLACK_CHARS { "…" } else { "" })
}

fn summary(status: Status, news: &[News]) -> String {
    let titles = units::some_of(news.iter().map(|it| cut(&it.finding.title)));
    format!("{}: {titles}", if status == Status::Firing { "Firing" } else { "Resolved" })
}
