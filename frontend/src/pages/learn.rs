//! The lessons. They are files beside the site, read when they are opened.

use std::sync::Arc;

use futures::future::join_all;
use kwire_shared::{
    lab::{
        Session,
        lesson::{Exercise, Lesson, Show, Step},
    },
    schema::Direction,
};
use leptos::{prelude::*, task::spawn_local};

use crate::{
    components::{Heading, not_found, notice, sentence},
    features::{inspector::Inspector, sequence},
    platform::{
        browser::{self, Failure},
        router,
    },
    state::route::Route,
};

pub fn contents() -> AnyView {
    let lessons = loaded(async {
        let names: Vec<String> = browser::fetch_json(&browser::site_file("lessons/index.json")).await?;
        Ok(join_all(names.into_iter().map(|name| async { (read(&name).await, name) })).await)
    });
    let card = |(number, (lesson, name)): (usize, &(Result<Lesson, Failure>, String))| match lesson {
        Err(problem) => notice("bad", sentence(problem)),
        Ok(lesson) => {
            let exercises =
                Vec::from_iter((0..lesson.steps.len()).filter(|&index| lesson.steps[index].exercise.is_some()));
            let solved = exercises.iter().filter(|&&index| is_solved(name, index)).count();
            view! {
                <a class="panel card" href=Route::Lesson(name.clone()).href()>
                    <h2>
                        <span class="ordinal">{number}</span>
                        {lesson.title.clone()}
                    </h2>
                    <p>{lesson.summary.clone()}</p>
                    <span class="badge" class:good=solved == exercises.len()>
                        {format!("{solved} of {} exercises solved", exercises.len())}
                    </span>
                </a>
            }
            .into_any()
        }
    };
    view! {
        <Heading title="Learn Kafka's protocol" />
        <p class="lead">
            "Each lesson follows a conversation that was recorded from a real broker. You read its bytes, then write your own."
        </p>
        {when_loaded(
            lessons,
            move |lessons| {
                view! { <div class="cards">{(1..).zip(lessons.iter()).map(card).collect_view()}</div> }.into_any()
            },
        )}
    }
    .into_any()
}

pub fn lesson(name: &str) -> AnyView {
    let name = StoredValue::new(name.to_owned());
    let file = name.get_value();
    let lesson = loaded(async move {
        let lesson = read(&file).await?;
        let session = Session::read(&browser::fetch_text(&lesson_file(&lesson.conversation)).await?);
        Ok((session.map_err(|reason| Failure::Malformed { name: lesson.conversation.clone(), reason })?, lesson))
    });
    when_loaded(lesson, move |loaded| {
        let (count, title, recorded) = (loaded.1.steps.len(), loaded.1.title.clone(), loaded.1.recorded.clone());
        let index = Memo::new(move |_| router::param("step").parse().unwrap_or(1).clamp(1, count) - 1);
        let href = move |index: usize| {
            router::with_param(Route::Lesson(name.get_value()).href(), "step", &(index + 1).to_string())
        };
        let marks = Trigger::new();
        let link = |(place, step): (usize, &Step)| {
            let mark = move || {
                marks.track();
                is_solved(&name.read_value(), place).then(|| {
                    view! {
                        <span class="solved" title="Solved">
                            " ✓"
                        </span>
                    }
                })
            };
            view! {
                <a href=href(place) aria-current=move || (index.get() == place).then_some("step")>
                    {place + 1}
                    ". "
                    {step.title.clone()}
                    {mark}
                </a>
            }
        };
        let links = loaded.1.steps.iter().enumerate().map(link).collect_view();
        let recording = loaded.clone();
        let whole = sequence::folded("The whole conversation", move || recording.0.entries.clone());
        let next = move || match index.get() + 1 {
            next if next < count => view! {
                <a class="button primary" href=href(next)>
                    "Next step"
                </a>
            },
            _ => view! {
                <a class="button primary" href=Route::Lessons.href()>
                    "Finish"
                </a>
            },
        };
        view! {
            <Heading title under=("Learn".into(), Route::Lessons.href())>
                {next}
            </Heading>
            <nav class="tabs" aria-label="Steps">
                {links}
            </nav>
            {move || {
                let index = index.get();
                untrack(|| step(&loaded.1.steps[index], &loaded.0, name.get_value(), index, marks))
            }}
            {whole}
            <p class="footnote">{recorded}</p>
        }
        .into_any()
    })
}

fn step(step: &Step, session: &Session, lesson: String, index: usize, marks: Trigger) -> AnyView {
    let paragraph = |text: &String| {
        let parts = text.split('`').enumerate().map(|(place, part)| match place % 2 {
            0 => part.to_owned().into_any(),
            _ => view! { <code>{part.to_owned()}</code> }.into_any(),
        });
        view! { <p>{parts.collect_view()}</p> }
    };
    let shown = |Show { exchange, direction, select }: Show| {
        let entry = session.entries.get(exchange);
        match entry.and_then(|it| if direction == Direction::Request { Some(it.request()) } else { it.reply() }) {
            Some((frame, kind)) => view! { <Inspector frame kind select /> }.into_any(),
            None => notice("bad", format!("The conversation has no {} {exchange}.", direction.name())),
        }
    };
    view! {
        <div class="prose">
            <h2>{step.title.clone()}</h2>
            {step.text.iter().map(paragraph).collect_view()}
        </div>
        {step.exercise.clone().map(|it| exercise(it, lesson, index, marks))}
        {step.show.clone().map(shown)}
    }
    .into_any()
}

fn exercise(exercise: Exercise, lesson: String, index: usize, marks: Trigger) -> AnyView {
    let (start, solution) = (exercise.start.join("\n"), exercise.solution.join("\n"));
    let rows = exercise.solution.len().max(exercise.start.len()) + 1;
    let answer_key = format!("kwire.answer.v1/{lesson}/{index}");
    let (answer, verdict) = (RwSignal::new(browser::stored(&answer_key).unwrap_or(start.clone())), RwSignal::new(None));
    Effect::watch(move || answer.get(), move |text, _, _| drop(browser::store(&answer_key, text)), false);
    let exercise = StoredValue::new(exercise);
    let check = move |_| {
        let marked = exercise.read_value().mark(&answer.read_untracked());
        if marked.is_ok() {
            let _ = browser::store(&progress_key(&lesson, index), "solved");
            marks.notify();
        }
        verdict.set(Some(marked));
    };
    let reading = move || {
        let (tree, kind) = exercise.read_value().dissect(&answer.read()).ok()?;
        Some(view! { <Inspector frame=tree.bytes kind /> })
    };
    view! {
        <section class="panel exercise" aria-label="Exercise">
            <textarea
                aria-label="Your bytes"
                class="mono"
                rows=rows
                spellcheck="false"
                bind:value=answer
                on:input=move |_| verdict.set(None)
            ></textarea>
            <div class="actions">
                <button class="primary" on:click=check>
                    "Check"
                </button>
                <button on:click=move |_| {
                    answer.set(start.clone());
                    verdict.set(None)
                }>"Start again"</button>
            </div>
            {move || {
                verdict
                    .get()
                    .map(|verdict| verdict.map_or_else(|why| notice("bad", why), |()| notice("good", "Correct.")))
            }}
            <details>
                <summary>"A solution"</summary>
                <pre>{solution}</pre>
            </details>
        </section>
        {reading}
    }
    .into_any()
}

fn lesson_file(name: &str) -> String {
    browser::site_file(&format!("lessons/{}", kwire_shared::text::path_segment(name)))
}

async fn read(name: &str) -> Result<Lesson, Failure> {
    let text = browser::fetch_text(&lesson_file(&format!("{name}.json"))).await?;
    Lesson::read(&text).map_err(|reason| Failure::Malformed { name: format!("the lesson {name}"), reason })
}

fn progress_key(lesson: &str, step: usize) -> String {
    format!("kwire.learn.v1/{lesson}/{step}")
}

fn is_solved(lesson: &str, step: usize) -> bool {
    browser::stored(&progress_key(lesson, step)).is_some()
}

type Loaded<T> = RwSignal<Option<Result<Arc<T>, Failure>>>;

fn loaded<T: Send + Sync + 'static>(load: impl Future<Output = Result<T, Failure>> + 'static) -> Loaded<T> {
    let loaded = RwSignal::new(None);
    spawn_local(async move { drop(loaded.try_set(Some(load.await.map(Arc::new)))) });
    loaded
}

fn when_loaded<T: Send + Sync + 'static>(
    loaded: Loaded<T>,
    show: impl Fn(Arc<T>) -> AnyView + Send + 'static,
) -> AnyView {
    let content = move || match loaded.get() {
        None => view! { <p class="muted">"Loading…"</p> }.into_any(),
        Some(Err(Failure::Status { url, status: 404 })) if !url.ends_with("index.json") => {
            not_found("There is no such lesson.")
        }
        Some(Err(problem)) => notice("bad", sentence(problem)),
        Some(Ok(content)) => untrack(|| show(content)),
    };
    content.into_any()
}
