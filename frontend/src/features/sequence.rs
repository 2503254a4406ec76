//! A conversation as a sequence diagram. Only the lines in view are drawn.

use std::{collections::HashMap, sync::Arc};

use kwire_shared::{
    lab::{
        Entry,
        conversation::{Arrow, Conversation, Line},
    },
    units,
};
use leptos::{html, prelude::*};

use crate::{
    components::{notice, select, tick},
    features::conversation,
    platform::browser,
};

/// As in the style sheet, which also holds the diagram to fewer lines than are drawn.
const LINE_PX: usize = 30;
const DRAWN_LINES: usize = 40;
const SPARE_LINES: usize = 8;
/// Firefox lays out no element that is higher than 17 million pixels.
const MAX_LINES: usize = 500_000;
/// For clients, and as many for brokers. The last is shared if there are more.
const MAX_LANES: usize = 12;
const EVERYBODY: &str = "All clients";

/// The lines, and the lanes of those who are in them.
struct Diagram {
    conversation: Arc<Conversation>,
    lines: Vec<Line>,
    clients: Lanes,
    brokers: Lanes,
}

struct Lanes {
    names: Vec<String>,
    /// By a party's place in the conversation.
    lane_of: HashMap<usize, usize>,
}

impl Lanes {
    fn new(parties: impl Iterator<Item = usize>, name: impl Fn(usize) -> String) -> Self {
        let (mut names, mut lane_of) = (Vec::new(), HashMap::new());
        for party in parties {
            lane_of.entry(party).or_insert_with(|| {
                names.push(name(party));
                names.len().min(MAX_LANES) - 1
            });
        }
        if names.len() > MAX_LANES {
            let others = names.split_off(MAX_LANES - 1).len();
            names.push(format!("{others} others"));
        }
        Self { names, lane_of }
    }
}

impl Diagram {
    fn new(conversation: Arc<Conversation>, only: &str, folds: bool) -> Self {
        let only = client_names(&conversation).iter().position(|name| name == only);
        let lines = conversation.lines(only, folds);
        let arrows = || lines.iter().filter_map(|line| if let Line::Arrow(arrow) = line { Some(arrow) } else { None });
        let clients = Lanes::new(arrows().map(|it| it.client), |place| conversation.clients()[place].name().into());
        let brokers = Lanes::new(arrows().map(|it| it.broker), |place| conversation.brokers()[place].clone());
        Self { conversation, lines, clients, brokers }
    }

    fn lane_count(&self) -> usize {
        (self.clients.names.len() + self.brokers.names.len()).max(1)
    }

    fn heads(&self) -> impl IntoView + use<> {
        let head = |class: &'static str, name: &String| {
            view! {
                <b class=class title=name.clone()>
                    {name.clone()}
                </b>
            }
        };
        let clients = self.clients.names.iter().map(|name| head("client", name));
        clients.chain(self.brokers.names.iter().map(|name| head("broker", name))).collect_view()
    }

    fn line(&self, place: usize, picked: Signal<Option<usize>>, pick: Callback<usize>) -> AnyView {
        let line = self.lines[place];
        let (top, words) = (format!("{}px", place * LINE_PX), self.conversation.words(line));
        let time = view! { <time>{browser::clock(line.time_us() / 1000)}</time> };
        let Line::Arrow(Arrow { exchange, client, broker, is_reply, has_error, .. }) = line else {
            return view! {
                <div class="line folded" style:top=top>
                    {time}
                    <span>{words}</span>
                </div>
            }
            .into_any();
        };
        let (from, to) = (self.clients.lane_of[&client], self.clients.names.len() + self.brokers.lane_of[&broker]);
        let (client, broker) = (self.conversation.clients()[client].name(), &self.conversation.brokers()[broker]);
        let (sender, receiver) = if is_reply { (broker.as_str(), client) } else { (client, broker.as_str()) };
        let api = self.conversation.entries()[exchange].kind.api.name;
        let title = format!("{sender} to {receiver}, {api}: {words}");
        view! {
            <button
                class="line"
                class:reply=is_reply
                class:failed=has_error
                class:picked=move || picked.get() == Some(exchange)
                style:top=top
                style=("--from", from.to_string())
                style=("--to", to.to_string())
                title=title
                on:click=move |_| pick.run(exchange)
            >
                {time}
                <span>{words} " " <small>{api}</small></span>
                <i></i>
            </button>
        }
        .into_any()
    }
}

fn client_names(conversation: &Conversation) -> Vec<String> {
    let named = |id: &str, host: &str| Vec::from_iter([id, host].into_iter().filter(|it| !it.is_empty())).join(" on ");
    conversation.clients().iter().map(|it| named(&it.id, &it.host)).collect()
}

/// `picked` and `pick` have the place of an exchange in the conversation.
pub fn diagram(
    conversation: Signal<Arc<Conversation>>,
    picked: Signal<Option<usize>>,
    pick: Callback<usize>,
) -> AnyView {
    let (only, folds, first) = (RwSignal::new(EVERYBODY.to_owned()), RwSignal::new(true), RwSignal::new(0));
    let diagram =
        Memo::new_with_compare(move |_| Diagram::new(conversation.get(), &only.read(), folds.get()), |_, _| true);
    let count = Memo::new(move |_| diagram.read().lines.len());
    let names = Memo::new(move |_| [vec![EVERYBODY.into()], client_names(&conversation.read())].concat());
    let scroller = NodeRef::<html::Div>::new();
    let follow_scroll =
        move |_| first.set(scroller.get_untracked().map_or(0, |it| it.scroll_top().max(0) as usize / LINE_PX));
    Effect::watch(
        move || (only.track(), folds.track()),
        move |_, _, _| scroller.get_untracked().into_iter().for_each(|it| it.set_scroll_top(0)),
        false,
    );
    // A line that stays in view keeps its element, and so its focus.
    let drawn = move || {
        let (start, diagram) = (first.get().saturating_sub(SPARE_LINES), diagram.read());
        let lines = diagram.lines.iter().enumerate().take(MAX_LINES).skip(start).take(DRAWN_LINES);
        Vec::from_iter(lines.map(|(place, line)| (place, diagram.clients.names.len(), format!("{line:?}"))))
    };
    let cut = move || {
        let [shown, all] = [MAX_LINES, count.get()].map(|it| units::count(it as i64));
        let text = format!("These are the first {shown} lines of {all}. Pick one client to see more of it.");
        (count.get() > MAX_LINES).then(|| notice("warn", text))
    };
    view! {
        {cut}
        <section class="panel sequence" aria-label="Sequence diagram">
            <div class="bar">
                {move || {
                    (names.read().len() > 2)
                        .then(|| select("Client", names.get(), only.into(), move |name| only.set(name)))
                }} {tick("Fold heartbeats and empty fetches", folds, || true)}
            </div>
            <div class="scroller" tabindex="0" node_ref=scroller on:scroll=follow_scroll>
                <div class="sheet" style=("--lanes", move || diagram.read().lane_count().to_string())>
                    <div class="heads">{move || diagram.read().heads()}</div>
                    <div class="arrows" style:height=move || format!("{}px", count.get().min(MAX_LINES) * LINE_PX)>
                        <For
                            each=drawn
                            key=Clone::clone
                            children=move |(place, ..)| diagram.read_untracked().line(place, picked, pick)
                        />
                    </div>
                </div>
            </div>
            {move || (count.get() == 0).then(|| view! { <p class="empty">"Nothing has been said yet."</p> })}
        </section>
    }
    .into_any()
}

/// A diagram that is drawn once it is unfolded, with the bytes of the picked arrow under it.
pub fn folded(label: &'static str, entries: impl Fn() -> Vec<Entry> + Send + Sync + 'static) -> AnyView {
    let (entries, is_open) = (StoredValue::new(entries), RwSignal::new(false));
    let content = move || {
        let (talk, picked) = (Signal::stored(Arc::new(Conversation::new(entries.read_value()()))), RwSignal::new(None));
        let bytes =
            move || picked.get().map(|place: usize| conversation::entry(talk.read().entries()[place].clone(), None));
        (diagram(talk, picked.into(), Callback::new(move |place| picked.set(Some(place)))), bytes)
    };
    view! {
        <details class="whole-conversation" on:toggle=move |_| is_open.set(true)>
            <summary>{label}</summary>
            {move || is_open.get().then(|| untrack(content))}
        </details>
    }
    .into_any()
}
