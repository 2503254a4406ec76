//! Pausing, resuming, stopping and restarting a connector.

use serde::{Deserialize, Serialize};

use super::{Connector, ConnectorId, State, Unit, command, send};
use crate::{
    admin::{
        Step,
        plan::{Draft, Item, Operation},
    },
    client::{Client, Error, HttpRequest},
    effect::registry::Method,
    units::some_of,
};

/// What a connector can be told.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Control {
    /// Its tasks stay, and move no records.
    Pause,
    Resume,
    /// Its tasks are shut down.
    Stop,
    Restart,
    RestartFailed,
}

/// The change that tells it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ControlConnector {
    id: ConnectorId,
    control: Control,
}

impl Control {
    /// As a button has it.
    pub fn label(self) -> &'static str {
        match self {
            Self::Pause => "Pause",
            Self::Resume => "Resume",
            Self::Stop => "Stop",
            Self::Restart => "Restart all",
            Self::RestartFailed => "Restart failed",
        }
    }

    /// `None` for a restart, which keeps the state that was last asked for.
    fn goal(self) -> Option<State> {
        match self {
            Self::Pause => Some(State::Paused),
            Self::Resume => Some(State::Running),
            Self::Stop => Some(State::Stopped),
            Self::Restart | Self::RestartFailed => None,
        }
    }

    pub(super) fn leading_to(state: State) -> Option<Self> {
        [Self::Pause, Self::Resume, Self::Stop].into_iter().find(|it| it.goal() == Some(state))
    }

    pub(super) fn request(self, id: &ConnectorId) -> HttpRequest {
        match self {
            Self::Pause => id.request(Method::Put, "/pause"),
            Self::Resume => id.request(Method::Put, "/resume"),
            Self::Stop => id.request(Method::Put, "/stop"),
            Self::Restart => id.request(Method::Post, "/restart?includeTasks=true"),
            Self::RestartFailed => id.request(Method::Post, "/restart?includeTasks=true&onlyFailed=true"),
        }
    }

    /// A task that has failed stays so until it is restarted or stopped.
    pub(super) fn is_met_by(self, now: &Connector) -> bool {
        match self.goal() {
            Some(State::Stopped) => now.own.state == State::Stopped && now.tasks.is_empty(),
            Some(goal) => now.own.state == goal && now.tasks.iter().all(|it| [goal, State::Failed].contains(&it.state)),
            None => now.state() > State::Restarting,
        }
    }
}

impl ControlConnector {
    /// Neither its settings nor its offsets change.
    pub fn new(id: ConnectorId, control: Control) -> Self {
        Self { id, control }
    }
}

impl Operation for ControlConnector {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        let (id, now) = (&self.id, Connector::read(client, &self.id).await?);
        let (state, failed) = (now.own.state, some_of(now.failures().map(Unit::name)));
        let after = match (self.control, self.control.goal()) {
            (_, Some(goal)) if self.control.is_met_by(&now) => {
                return Ok(Draft::nothing(format!("the connector {id} is {} already", goal.name())));
            }
            (_, Some(goal)) => goal.name().into(),
            (Control::RestartFailed, _) if failed.is_empty() => {
                return Ok(Draft::nothing(format!("nothing of the connector {id} has failed")));
            }
            (Control::RestartFailed, _) => format!("restarted: {failed}"),
            _ => "restarted, with all its tasks".into(),
        };
        let before = if failed.is_empty() { state.name().into() } else { format!("failed: {failed}") };
        let back = self.control.goal().and(Control::leading_to(state));
        let mut draft = Draft {
            title: match self.control {
                Control::Restart => format!("Restart the connector {id}"),
                Control::RestartFailed => format!("Restart what has failed of the connector {id}"),
                control => format!("{} the connector {id}", control.label()),
            },
            steps: vec![Step::new(id, before, after)],
            command: command(&self.control.request(id)),
            inverse: back.map(|control| Self::new(id.clone(), control).into()),
            ..Draft::default()
        };
        if !failed.is_empty() && matches!(self.control, Control::Pause | Control::Resume) {
            draft.warn("What has failed stays so until it is restarted.");
        }
        if let Some(cause) = now.cause().filter(|_| self.control.goal().is_none()) {
            draft.warn(format!("It will fail again if this is still so: {cause:.300}"));
        }
        Ok(draft)
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        vec![send(client, self.control.request(&self.id)).await]
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        Ok(vec![self.control.is_met_by(&Connector::read(client, &self.id).await?)])
    }

    /// A connector that runs looks the same before a restart and after.
    fn is_provable(&self) -> bool {
        self.control.goal().is_some()
    }

    fn items(&self) -> Vec<Item> {
        vec![Item::named(&self.id)]
    }
}
